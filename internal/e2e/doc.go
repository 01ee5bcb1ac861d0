// Package e2e tests the ringsync command as its users meet it: as a process,
// on real filesystems, as root and as an ordinary user, in every engine.
package e2e
