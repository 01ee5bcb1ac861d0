package e2e

import "testing"

func TestCallsThatOlderKernelsLack(t *testing.T) {
	t.Parallel()
	inEveryEngine(t, func(b *box) {
		b.sh(everything)
		b.setXattr("s/file", "user.note", "1")
		b.sh(`export DENY='ENOSYS openat2 fchmodat2 listxattrat renameat2 copy_file_range'; $SYNC s d; chmod 600 s/file s/fifo; $SYNC s d`)
		b.expectCopy("s", "d")
		b.setXattr("s/file", "user.note", "2")
		b.sh(`export DENY='ENOSYS listxattrat'; $SYNC s d`)
		b.expectCopy("s", "d")
	})
}
