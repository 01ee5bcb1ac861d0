// Package examples holds the tutorial's programs, one in each directory. README.md lists them.
package examples
