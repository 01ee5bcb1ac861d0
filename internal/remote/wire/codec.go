package wire

import "encoding/binary"

// Codec writes or reads the fields of a message. One function describes each
// message for both directions, so the two cannot disagree.
//
// After an error in reading, every field is left as it was.
type Codec struct {
	bytes   []byte // what has been written, or is still to be read
	reading bool
	err     error
}

// Writer returns a codec that appends to buf.
func Writer(buf []byte) *Codec { return &Codec{bytes: buf} }

// Reader returns a codec that reads body. Bytes after the last field are ignored.
func Reader(body []byte) *Codec { return &Codec{bytes: body, reading: true} }

// IsReading tells the direction.
func (c *Codec) IsReading() bool { return c.reading }

// Bytes returns what has been written, or is still to be read.
func (c *Codec) Bytes() []byte { return c.bytes }

// Err returns the first error in reading.
func (c *Codec) Err() error { return c.err }

// Require makes it an error to have read something for which the condition fails.
func (c *Codec) Require(condition bool, otherwise string) {
	if !condition && c.reading && c.err == nil {
		c.err, c.bytes = Malformed(otherwise), nil
	}
}

// Integer is any type of whole number.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// Number is a field that is never negative.
func Number[T Integer](c *Codec, field *T) {
	if !c.reading {
		c.bytes = binary.AppendUvarint(c.bytes, uint64(*field))
		return
	}
	value, length := binary.Uvarint(c.bytes)
	c.Require(length > 0 && T(value) >= 0 && uint64(T(value)) == value, "a number is missing or out of range")
	if c.err == nil {
		*field, c.bytes = T(value), c.bytes[length:]
	}
}

// Offset is a field that is written as its difference from a base, of either sign.
func Offset[T ~int64 | ~uint64](c *Codec, field *T, base T) {
	if !c.reading {
		c.bytes = binary.AppendVarint(c.bytes, int64(*field-base))
		return
	}
	value, length := binary.Varint(c.bytes)
	c.Require(length > 0, "a number is missing")
	if c.err == nil {
		*field, c.bytes = base+T(value), c.bytes[length:]
	}
}

// Flags is one number whose bits, from the lowest, are the fields.
func (c *Codec) Flags(fields ...*bool) {
	var bits uint64
	for i, field := range fields {
		if *field {
			bits |= 1 << i
		}
	}
	Number(c, &bits)
	c.Require(bits>>len(fields) == 0, "an unknown flag is set")
	for i := 0; c.reading && c.err == nil && i < len(fields); i++ {
		*fields[i] = bits&(1<<i) != 0
	}
}

// Fixed is a field whose length both ends know.
func (c *Codec) Fixed(field []byte) {
	if !c.reading {
		c.bytes = append(c.bytes, field...)
	} else if c.Require(len(field) <= len(c.bytes), "a message is cut short"); c.err == nil {
		c.bytes = c.bytes[copy(field, c.bytes):]
	}
}

// String is a length and that many bytes, of any value.
func (c *Codec) String(field *string) {
	length := len(*field)
	Number(c, &length)
	if !c.reading {
		c.bytes = append(c.bytes, *field...)
	} else if c.Require(length <= len(c.bytes), "a message is cut short"); c.err == nil {
		*field, c.bytes = string(c.bytes[:length]), c.bytes[length:]
	}
}

// MaxItems is the longest list in a message. An item of a few bytes may take hundreds in memory.
const MaxItems = 1 << 16

// List is a count and that many items.
func List[T any](c *Codec, field *[]T, item func(*T)) {
	count := len(*field)
	Number(c, &count)
	c.Require(count <= min(len(c.bytes), MaxItems), "a list is too long")
	if c.err != nil {
		return
	}
	if c.reading {
		*field = nil
		if count > 0 {
			*field = make([]T, count)
			clear(*field) // item reads before it writes, and a fresh page that is read first takes two faults
		}
	}
	for i := 0; i < count && c.err == nil; i++ {
		item(&(*field)[i])
	}
}
