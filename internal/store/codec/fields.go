package codec

import "encoding/binary"

// Fields reads a sequence of LEB128 numbers and counted strings. After a
// malformed one it is Bad, empty, and yields zeros, so callers check once.
type Fields struct {
	data []byte
	bad  bool
}

// NewFields reads from data, which it does not copy.
func NewFields(data []byte) Fields { return Fields{data: data} }

// More reports whether anything is left.
func (f *Fields) More() bool { return len(f.data) > 0 }

// Len returns the number of bytes left.
func (f *Fields) Len() int { return len(f.data) }

// Rest returns what is left, for a caller that decodes it by itself and then calls Skip.
func (f *Fields) Rest() []byte { return f.data }

// Skip passes over some of the bytes that are left.
func (f *Fields) Skip(bytes int) { f.data = f.data[bytes:] }

// Bad reports whether a read has failed.
func (f *Fields) Bad() bool { return f.bad }

// Number reads an unsigned number.
func (f *Fields) Number() uint64 {
	if d := f.data; len(d) > 1 && d[0]&d[1] < 0x80 { // nearly all have one or two bytes
		if d[0] < 0x80 {
			f.data = d[1:]
			return uint64(d[0])
		}
		f.data = d[2:]
		return uint64(d[0]&0x7f) | uint64(d[1])<<7
	}
	value, size := binary.Uvarint(f.data)
	if size <= 0 {
		f.fail()
		return 0
	}
	f.data = f.data[size:]
	return value
}

// Below reads a number that must be less than limit.
func (f *Fields) Below(limit uint64) uint64 {
	value := f.Number()
	if value >= limit {
		f.fail()
		return 0
	}
	return value
}

// Bytes reads a counted string, without copying it.
func (f *Fields) Bytes() []byte {
	size := f.Number()
	if size > uint64(len(f.data)) {
		f.fail()
		return nil
	}
	value := f.data[:size]
	f.data = f.data[size:]
	return value
}

// Text reads a counted string.
func (f *Fields) Text() string { return string(f.Bytes()) }

func (f *Fields) fail() { f.data, f.bad = nil, true }

// Append encodes values as Fields reads them. Each is an int, int64, uint64,
// bool, string or []byte, or Raw for bytes that are encoded already.
func Append(to []byte, values ...any) []byte {
	for _, value := range values {
		switch v := value.(type) {
		case int:
			to = binary.AppendUvarint(to, uint64(v))
		case int64:
			to = binary.AppendUvarint(to, uint64(v))
		case uint64:
			to = binary.AppendUvarint(to, v)
		case bool:
			to = append(to, 0)
			if v {
				to[len(to)-1] = 1
			}
		case string:
			to = append(binary.AppendUvarint(to, uint64(len(v))), v...)
		case []byte:
			to = append(binary.AppendUvarint(to, uint64(len(v))), v...)
		case Raw:
			to = append(to, v...)
		default:
			panic("codec: a value of an unsupported type")
		}
	}
	return to
}

// Raw is a sequence of encoded fields.
type Raw []byte
