// Package e2e tests the ringsync command as its users meet it: as a process,
// on real filesystems, as root and as an ordinary user. Each file has one subject.
//
// A test about moving bytes, faults, kills or power cuts runs in every engine.
// A rule that does not depend on the engine is tested once.
//
// The suite also runs through the protocol, as a push and as a pull. both_ways_test.go lists
// what is left out of that. Tests named SSH or Pipe bring a transport of their own.
//
// Tests run in parallel, except those that:
//   - serve FUSE, since a child of another test can deadlock on an inherited descriptor;
//   - unmount a disk or make a mount namespace, since a namespace keeps other tests' disks mounted;
//   - count what a ring does, or must act while a run is under way;
//   - call seeded, which sets flags for the whole process.
package e2e
