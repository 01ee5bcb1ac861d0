# The Go tests of the code that depends most on the kernel.

# Before Linux 5.11, some features of the ring are missing, and their tests skip.
kernel_before 5.11 || export RINGSYNC_NO_SKIP=1

check_ring() { ring.test; }
check_engine() { engine.test; }
