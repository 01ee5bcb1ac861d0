package workload

import "math/rand/v2"

// These are tuned so that zstd -3 shrinks a tar of the text workload 5 to 6 times.
const (
	vocabulary = 2000
	followers  = 8  // the words that may come after a given one
	usualShare = 72 // how often, in 100, the first of them does
)

// prose is an endless text. Each word makes a few others likely, so phrases
// recur as in real writing, and whole lines seldom do.
type prose struct {
	random *rand.Rand
	words  [vocabulary]string
	next   [vocabulary][followers]int
	word   int
	unread []byte
	line   []byte
}

func newProse() *prose {
	p := &prose{random: rand.New(rand.NewPCG(3, 4))}
	for i, usual := range p.random.Perm(vocabulary) { // a permutation, so that no short loop attracts the text
		p.words[i] = p.invent()
		p.next[i][0] = usual
		for j := 1; j < followers; j++ {
			p.next[i][j] = p.random.IntN(1 + p.random.IntN(vocabulary)) // some words are common
		}
	}
	return p
}

func (p *prose) invent() string {
	const consonants, vowels = "bcdfghklmnnprrssttvw", "aaeeeiioou"
	word := make([]byte, 2+p.random.IntN(9))
	for i := range word {
		letters := [2]string{consonants, vowels}[i%2]
		word[i] = letters[p.random.IntN(len(letters))]
	}
	return string(word)
}

func (p *prose) Read(buffer []byte) (int, error) {
	for filled := 0; filled < len(buffer); {
		if len(p.unread) == 0 {
			p.unread = p.nextLine()
		}
		n := copy(buffer[filled:], p.unread)
		p.unread, filled = p.unread[n:], filled+n
	}
	return len(buffer), nil
}

func (p *prose) nextLine() []byte {
	for p.line = p.line[:0]; len(p.line) < 72; {
		choice := 0
		if p.random.IntN(100) >= usualShare {
			choice = 1 + p.random.IntN(followers-1)
		}
		p.word = p.next[p.word][choice]
		p.line = append(append(p.line, p.words[p.word]...), ' ')
	}
	p.line[len(p.line)-1] = '\n'
	return p.line
}
