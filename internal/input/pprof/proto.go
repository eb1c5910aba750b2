package pprof

import (
	"bytes"
	"errors"
	"io"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

// What pprof's parser builds, in bytes, for parts that may take one or two in the file.
const (
	entryBytes  = 160 // a sample, a location, a function and the like
	labelBytes  = 320 // its part of a sample's maps
	lineBytes   = 64
	numberBytes = 16
)

// Numbers of the fields of profile.proto: of a profile, and then of a sample.
const (
	sampleField, locationField, stringField, commentField = 2, 4, 6, 13
	valueField, labelField                                = 2, 3
)

// isProto checks that head is a run of the fields of profile.proto, which has no signature.
func isProto(head []byte) bool {
	const (
		messages = 1<<1 | 1<<2 | 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<11 | 1<<13
		numbers  = 1<<7 | 1<<8 | 1<<9 | 1<<10 | 1<<12 | 1<<13 | 1<<14 | 1<<15
		enough   = 3 // a sample type, a string and one more
	)
	fields := 0
	for rest := head; len(rest) > 0; fields++ {
		field, kind := protowire.DecodeTag(uint64(rest[0])) // each has a tag of one byte
		isNumber := kind == protowire.VarintType && numbers>>field&1 != 0
		isMessage := kind == protowire.BytesType && messages>>field&1 != 0
		if !isNumber && !isMessage {
			return false
		}
		n := protowire.ConsumeFieldValue(field, kind, rest[1:])
		if errors.Is(protowire.ParseError(n), io.ErrUnexpectedEOF) {
			break // the head ends within this field
		}
		if n < 0 {
			return false
		}
		rest = rest[1+n:]
	}
	// Text can pass for a few fields, but has no small field numbers within them.
	return fields >= enough && bytes.ContainsAny(head, "\x00\x01\x02\x08\x10")
}

// parseProto sizes a profile first, since the parser cannot be stopped.
func parseProto(data []byte) (*file, error) {
	size, sound := parsedSize(data)
	if err := memlimit.Reserve(size, 1); err != nil {
		return nil, err
	}
	if !sound {
		return nil, errCorrupt
	}
	p, err := profile.ParseUncompressed(data) // ParseData would undo a second gzip, without a limit
	if err != nil {
		return nil, errCorrupt
	}
	return &file{Profile: p}, nil
}

// parsedSize returns the bytes that a profile will take once it is parsed, and whether it is sound: all
// its samples have values, and no message is malformed. pprof's parser reads on past some faults that stop this.
func parsedSize(data []byte) (size int, sound bool) {
	sound = true
	whole := eachField(data, func(field protowire.Number, body []byte) {
		switch field {
		case sampleField:
			more, ok := sampleSize(body)
			size, sound = size+more, sound && ok
		case locationField:
			size += entryBytes
			ok := eachField(body, func(_ protowire.Number, line []byte) {
				if line != nil {
					size += lineBytes
				}
			})
			sound = sound && ok
		case stringField:
			size += 2*numberBytes + len(body)
		case commentField:
			size += 2 * numberBytes * numbers(body)
		default:
			size += entryBytes
		}
	})
	return size, sound && whole
}

func sampleSize(sample []byte) (size int, sound bool) {
	size, valued := entryBytes, false
	whole := eachField(sample, func(field protowire.Number, body []byte) {
		valued = valued || field == valueField
		if field == labelField {
			size += labelBytes
		} else {
			size += numberBytes * numbers(body)
		}
	})
	return size, valued && whole
}

// numbers counts those of a field, which are packed unless the body is nil.
func numbers(body []byte) (count int) {
	for _, b := range body {
		count += int(^b >> 7) // each ends in a byte without the top bit
	}
	return max(count, 1)
}

// eachField visits the fields of a message, with a nil body for a number. It reports whether it reached the end.
func eachField(message []byte, visit func(field protowire.Number, body []byte)) bool {
	for len(message) > 0 {
		tag, n := protowire.ConsumeVarint(message) // ConsumeTag would refuse the field 0, which pprof skips
		if n < 0 {
			return false
		}
		field, kind := protowire.DecodeTag(tag)
		message = message[n:]
		var body []byte
		if kind == protowire.BytesType {
			body, n = protowire.ConsumeBytes(message)
		} else {
			n = protowire.ConsumeFieldValue(field, kind, message)
		}
		if n < 0 {
			return false
		}
		visit(field, body)
		message = message[n:]
	}
	return true
}
