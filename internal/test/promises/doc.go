// Package promises tests that what was once released keeps working: the Go
// API, the commands and their flags, the JSON fields, the manifest format and
// the protocol.
//
// The listings in testdata may only grow. To add what is new:
//
//	go test ./internal/test/promises -append
package promises
