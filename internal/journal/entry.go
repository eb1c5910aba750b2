package journal

// A journal is a series of entries:
//
//	entry = head:byte [kind:number] [size:number] fields
//
// The high half of the head is the kind, and the low half the size of the fields in bytes. A half of 15 means that
// the value follows as a number. So an entry of up to 14 bytes, as those of hot paths are, costs one byte more than
// its fields. The agent's writer is encode_head, in sampler/agent/base/encode.h.

import (
	"encoding/binary"

	"github.com/hpcimb/hpcimb/internal/store/codec"
)

const headEscape = 15

// Append adds an entry to a journal. The fields are as for [codec.Append].
func Append(to []byte, kind uint64, fields ...any) []byte {
	return appendEntry(to, kind, codec.Append(nil, fields...))
}

func appendEntry(to []byte, kind uint64, fields []byte) []byte {
	size := uint64(len(fields))
	to = append(to, byte(min(kind, headEscape)<<4|min(size, headEscape)))
	if kind >= headEscape {
		to = binary.AppendUvarint(to, kind)
	}
	if size >= headEscape {
		to = binary.AppendUvarint(to, size)
	}
	return append(to, fields...)
}

// Read passes the entries of a journal to decode, in order, and reports whether all were sound. It stops at the
// first that is damaged: one that is cut short, whose fields decode has found bad, or for which it returns false.
//
// A later release may add kinds of entry, and fields at the end of one. So decode returns true for a kind that it
// does not know, and need not read all fields. They are valid until it returns.
func Read(data []byte, decode func(kind uint64, fields *codec.Fields) (sound bool)) (whole bool) {
	rest, fields := codec.NewFields(data), new(codec.Fields)
	for rest.More() {
		head := uint64(rest.Rest()[0])
		rest.Skip(1)
		kind, size := head>>4, head&headEscape
		if kind == headEscape {
			kind = rest.Number()
		}
		if size == headEscape {
			size = rest.Number()
		}
		if rest.Bad() || size > uint64(rest.Len()) {
			return false
		}
		*fields = codec.NewFields(rest.Rest()[:size])
		rest.Skip(int(size))
		if !decode(kind, fields) || fields.Bad() {
			return false
		}
	}
	return true
}
