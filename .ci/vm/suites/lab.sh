# The lab ends by itself, or at a signal, whatever the kernel lacks.

check_net() {
	exits 0 timeout -s KILL 60 ringsync lab net --connections 10 --duration 50ms
	has '10 +epoll'
	if kernel_before 6.0; then has 'needs Linux 6.0'; else has '10 +uring'; fi
}

check_other_experiments() {
	exits 0 timeout -s KILL 60 ringsync lab models
	exits 0 timeout -s KILL 60 ringsync lab models --cancel
	kernel_before 6.0 || exits 0 timeout -s KILL 60 ringsync lab chain --files 70 .
	exits 0 timeout -s KILL 60 ringsync lab syscall --duration 10ms
	exits 0 timeout -s KILL 60 ringsync lab proxy --connections 10 --duration 10ms
	exits 0 timeout -s KILL 60 ringsync lab handoff --duration 10ms
	exits 0 timeout -s KILL 60 ringsync lab disk --duration 10ms --size 4M .
}

# stops_despite_deaf_client [FLAG...] has a client send without reading, and then signals the server.
stops_despite_deaf_client() {
	local serve=(timeout -s KILL 30 ringsync lab serve --model uring --proto echo --addr 127.0.0.1:0 "$@")
	if kernel_before 6.0; then
		exits 64 "${serve[@]}"
		return
	fi
	local address code=0
	mkfifo output
	"${serve[@]}" >output &
	server=$!
	exec 3<output
	read -r _ _ address <&3
	exec 4<>"/dev/tcp/127.0.0.1/${address#*:}"
	exits 124 timeout 3 sh -c 'exec cat /dev/zero >&4'
	kill -TERM $server
	wait $server || code=$?
	[ $code != 137 ] || fail "the server did not stop"
}

check_deaf_client() { stops_despite_deaf_client; }
check_deaf_client_zero_copy() { stops_despite_deaf_client --zero-copy; }
check_deaf_client_sqpoll() { stops_despite_deaf_client --zero-copy --sqpoll; }
