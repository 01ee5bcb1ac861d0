package serve

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestConversationIsTheSameHoweverItIsSplit(t *testing.T) {
	const get, closing = "GET / HTTP/1.1\r\n\r\n", okHead + "Connection: close\r\n\r\n" + body
	refusal := func(status string) string {
		return "HTTP/1.1 " + status + "\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
	}
	for name, c := range map[string]struct {
		heard, answer string
		over          bool
	}{
		"one":            {get, Response, false},
		"pipelined":      {get + "\r\n" + get, Response + Response, false},
		"bare newlines":  {"GET / HTTP/1.1\nHost: a\n\n", Response, false},
		"not yet whole":  {"GET / HTTP/1.1\r\n", "", false},
		"HEAD":           {"HEAD / HTTP/1.1\r\n\r\n", okHead + "\r\n", false},
		"version 1.0":    {"GET / HTTP/1.0\r\n\r\n" + get, closing, true},
		"asked to close": {"GET / HTTP/1.1\r\nconnection: Close\r\n\r\n" + get, closing, true},
		"with a body":    {"POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\na\n\nb" + get, Response + Response, false},
		"bad length":     {"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", refusal("400 Bad Request"), true},
		"chunked":        {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", refusal("411 Length Required"), true},
		"not HTTP":       {"hello\n\n", refusal("400 Bad Request"), true},
		"too long":       {strings.Repeat("a", maxHeaders+1), refusal("431 Request Header Fields Too Large"), true},
	} {
		for _, size := range []int{1, 3, len(c.heard)} {
			server, talk := base{Options: Options{Protocol: "http"}, counts: new(Counts)}, conversation{}
			for piece := range slices.Chunk([]byte(c.heard), size) {
				server.hear(&talk, piece)
			}
			if string(talk.out) != c.answer || talk.over != c.over {
				t.Errorf("%s, in pieces of %d: answered %q, and over is %v", name, size, talk.out, talk.over)
			}
		}
	}
}

func TestFileIsSentFromWhereItStopped(t *testing.T) {
	file := staticFile{size: 100}
	for due, want := range map[int][2]int{100: {0, 100}, 1: {99, 1}, 130: {70, 30}, 300: {0, 100}} {
		if offset, length := file.next(due); [2]int{int(offset), length} != want {
			t.Errorf("%d bytes due: got %d bytes at %d, want %v", due, length, offset, want)
		}
	}
}

func TestOptionsThatDoNotGoTogether(t *testing.T) {
	local, everywhere := netip.MustParseAddrPort("127.0.0.1:80"), netip.MustParseAddrPort("0.0.0.0:80")
	for opts, want := range map[Options]string{
		{Model: "uring", Protocol: "echo", SQPoll: true}:                 "<nil>",
		{Model: "epoll", Protocol: "http", FileSize: 1, Via: "sendfile"}: "<nil>",
		{Model: "select", Protocol: "echo"}:                              "expected epoll or uring",
		{Model: "epoll", Protocol: "ftp"}:                                "expected echo or http",
		{Model: "epoll", Protocol: "echo", ZeroCopy: true}:               "need --model uring",
		{Model: "epoll", Protocol: "http", FileSize: 1, Via: "mmap"}:     "expected sendfile or splice",
		{Model: "epoll", Protocol: "http", Via: "splice"}:                "needs --file-size",
		{Model: "uring", Protocol: "http", FileSize: 1, Via: "sendfile"}: "has no sendfile",
		{Model: "uring", Protocol: "echo", FileSize: 1}:                  "needs --proto http",

		{Model: "epoll", Protocol: "http", Forward: 81, Addr: local}:               "<nil>",
		{Model: "epoll", Protocol: "http", Forward: 80, Addr: local}:               "own port",
		{Model: "epoll", Protocol: "http", Forward: 81, Addr: everywhere}:          "on loopback",
		{Model: "uring", Protocol: "http", Forward: 81, Addr: local, SQPoll: true}: "does not go with",
	} {
		if got := fmt.Sprint(opts.check()); !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", opts, got, want)
		}
	}
}
