// Netpoller waits for a pipe in the ordinary way. Run it under strace to see
// what Go does behind Read.
package main

import (
	"fmt"
	"log"
	"os"
	"time"
)

func main() {
	r, w, err := os.Pipe()
	if err != nil {
		log.Fatal(err)
	}
	time.AfterFunc(100*time.Millisecond, func() {
		if _, err := w.WriteString("hello"); err != nil {
			log.Fatal(err)
		}
	})

	buf := make([]byte, 16)
	n, err := r.Read(buf)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", buf[:n])
}
