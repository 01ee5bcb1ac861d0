package serve

import (
	"bytes"
	"strconv"
)

const (
	body       = "hello, world\n"
	okHead     = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n"
	maxHeaders = 8 << 10

	// Response is the answer to every ordinary request, unless a file is served.
	Response = okHead + "\r\n" + body
)

// conversation is one connection's protocol. It does no I/O.
type conversation struct {
	fileDue int    // bytes of the static file that the socket has yet to take; they go before out
	out     []byte // answers not yet handed to the kernel
	over    bool   // once out is sent, nothing more will be

	head    []byte // of a request that has not come whole
	bodyDue int    // bytes of a request's body to pass over
}

// hear takes the next bytes from the client, however they are split.
func (b *base) hear(c *conversation, data []byte) {
	if b.Protocol == "echo" {
		b.counts.Requests.Add(1)
		c.out = append(c.out, data...)
		return
	}
	for len(data) > 0 && !c.over {
		skip := min(c.bodyDue, len(data))
		data, c.bodyDue = data[skip:], c.bodyDue-skip
		line, rest, whole := bytes.Cut(data, []byte("\n"))
		c.head, data = append(c.head, line...), rest
		if whole {
			c.head = append(bytes.TrimSuffix(c.head, []byte("\r")), '\n')
		}
		switch {
		case len(c.head) > maxHeaders:
			c.refuse("431 Request Header Fields Too Large")
		case string(c.head) == "\n": // an empty line between requests
			c.head = c.head[:0]
		case bytes.HasSuffix(c.head, []byte("\n\n")):
			b.counts.Requests.Add(1)
			c.answer(b.file)
			c.head = c.head[:0]
		}
	}
}

func (c *conversation) answer(file *staticFile) {
	first, headers, _ := bytes.Cut(c.head, []byte("\n"))
	c.over = bytes.HasSuffix(first, []byte(" HTTP/1.0"))
	if !c.over && !bytes.HasSuffix(first, []byte(" HTTP/1.1")) {
		c.refuse("400 Bad Request")
		return
	}
	for line := range bytes.Lines(headers) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch is := func(header string) bool { return bytes.EqualFold(name, []byte(header)) }; {
		case is("Connection"):
			c.over = c.over || bytes.Contains(bytes.ToLower(value), []byte("close"))
		case is("Transfer-Encoding"):
			c.refuse("411 Length Required")
			return
		case is("Content-Length"):
			length, err := strconv.ParseUint(string(bytes.TrimSpace(value)), 10, 62)
			if c.bodyDue = int(length); err != nil {
				c.refuse("400 Bad Request")
				return
			}
		}
	}

	head, wantsBody := okHead, !bytes.HasPrefix(first, []byte("HEAD "))
	if file != nil && wantsBody {
		c.fileDue += file.size
		return
	}
	if file != nil { // a later answer from the file would overtake this one
		head, c.over = file.head, true
	}
	c.out = append(c.out, head...)
	if c.over {
		c.out = append(c.out, "Connection: close\r\n"...)
	}
	c.out = append(c.out, "\r\n"...)
	if wantsBody {
		c.out = append(c.out, body...)
	}
}

func (c *conversation) refuse(status string) {
	c.out = append(c.out, "HTTP/1.1 "+status+"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"...)
	c.over = true
}
