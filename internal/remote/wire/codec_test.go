package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"testing"
)

// record has a field of each kind.
type record struct {
	count   uint64
	offset  int64
	on, off bool
	fixed   [3]byte
	names   []string
}

func (r *record) code(c *Codec) {
	Number(c, &r.count)
	Offset(c, &r.offset, 1000)
	c.Flags(&r.on, &r.off)
	c.Fixed(r.fixed[:])
	List(c, &r.names, c.String)
}

func (r record) encoded() []byte {
	c := Writer(nil)
	r.code(c)
	return c.Bytes()
}

func TestCodecReadsWhatItWroteAndIgnoresWhatFollows(t *testing.T) {
	for _, want := range []record{
		{},
		{math.MaxUint64, math.MinInt64, true, false, [3]byte{1, 2, 3}, []string{"", "\x00\xff"}},
		{128, math.MaxInt64, false, true, [3]byte{}, make([]string, MaxItems)},
	} {
		var got record
		c := Reader(append(want.encoded(), "later"...))
		if got.code(c); c.Err() != nil || !reflect.DeepEqual(got, want) || string(c.Bytes()) != "later" {
			t.Errorf("the record with count %d differs: %v", want.count, c.Err())
		}
	}
}

func TestCodecRefusesAMessageThatIsCutShort(t *testing.T) {
	whole := record{300, -300, true, true, [3]byte{1, 2, 3}, []string{"one", "two"}}.encoded()
	for length := range len(whole) {
		c := Reader(whole[:length])
		if new(record).code(c); !errors.Is(c.Err(), ErrMalformed) {
			t.Errorf("%d bytes: %v", length, c.Err())
		}
	}
}

func TestCodecRefusesWhatIsOutOfRange(t *testing.T) {
	for name, test := range map[string]struct {
		number uint64
		read   func(*Codec)
	}{
		"byte":   {256, func(c *Codec) { Number(c, new(uint8)) }},
		"uint32": {1 << 32, func(c *Codec) { Number(c, new(uint32)) }},
		"int64":  {1 << 63, func(c *Codec) { Number(c, new(int64)) }},
		"flag":   {2, func(c *Codec) { c.Flags(new(bool)) }},
		"string": {1 << 30, func(c *Codec) { c.String(new(string)) }},
		"list":   {MaxItems + 1, func(c *Codec) { List(c, new([]string), c.String) }},
	} {
		c := Reader(append(binary.AppendUvarint(nil, test.number), make([]byte, 2*MaxItems)...))
		if test.read(c); !errors.Is(c.Err(), ErrMalformed) {
			t.Errorf("%s: %v", name, c.Err())
		}
	}
}

func TestCodecChangesNoFieldAfterAnError(t *testing.T) {
	want := record{1, 2, true, false, [3]byte{3}, []string{"four"}}
	got, c := want, Reader(record{}.encoded())
	c.Require(false, "first")
	if got.code(c); !reflect.DeepEqual(got, want) || c.Err().Error() != Malformed("first").Error() {
		t.Errorf("%+v, %v", got, c.Err())
	}
}
