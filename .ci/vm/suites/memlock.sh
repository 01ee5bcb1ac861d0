# The end-to-end tests of registered buffers. Before Linux 5.16, a user may lock only 64 KiB.

check_registered_buffers() {
	RINGSYNC_NO_SKIP=1 RINGSYNC_TEST_STANDIN=$(command -v standin) e2e.test -test.run 'RingBatchesAcrossFiles|RingFeaturesReachTheKernel|LittleLockedMemory'
}
