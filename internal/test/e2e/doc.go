// Package e2e tests the ringsync command as its users meet it: as a process,
// on real filesystems, as root and as an ordinary user. Each file has one subject.
//
// A test about moving bytes, faults, kills or power cuts runs in every engine.
// A rule that does not depend on the engine is tested once.
//
// The suite also runs through the protocol, as a push and as a pull. both_ways_test.go lists
// what is left out of that. Tests named SSH or Pipe bring a transport of their own.
//
// Each top-level test has a process, a mount namespace and a tmpfs of its own, and runs beside others.
// Its subtests share those, so they take turns if they serve FUSE or make a mount namespace.
package e2e
