package pprof

import (
	"bytes"
	"encoding/binary"

	"github.com/google/pprof/profile"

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
		field, kind := rest[0]>>3, rest[0]&7
		value, n := binary.Uvarint(rest[1:])
		if n < 0 || (kind != 0 || numbers>>field&1 == 0) && (kind != 2 || messages>>field&1 == 0) {
			return false
		}
		rest = rest[1+n:]
		if n == 0 || kind == 2 && value > uint64(len(rest)) {
			break
		}
		if kind == 2 {
			rest = rest[value:]
		}
	}
	// Text can pass for a few fields, but has no small field numbers within them.
	return fields >= enough && bytes.ContainsAny(head, "\x00\x01\x02\x08\x10")
}

// parseProto weighs a profile first, since the parser cannot be stopped.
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

// parsedSize returns the bytes that a profile will take once it is parsed, and whether all its samples have values.
func parsedSize(data []byte) (size int, sound bool) {
	sound = true
	whole := eachField(data, func(field uint64, body []byte) {
		switch field {
		case sampleField:
			more, valued := sampleSize(body)
			size, sound = size+more, sound && valued
		case locationField:
			size += entryBytes
			eachField(body, func(_ uint64, line []byte) {
				if line != nil {
					size += lineBytes
				}
			})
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

func sampleSize(sample []byte) (size int, valued bool) {
	size = entryBytes
	eachField(sample, func(field uint64, body []byte) {
		valued = valued || field == valueField
		if field == labelField {
			size += labelBytes
		} else {
			size += numberBytes * numbers(body)
		}
	})
	return size, valued
}

// numbers counts those of a field, which are packed unless the body is nil.
func numbers(body []byte) (count int) {
	for _, b := range body {
		count += int(^b >> 7) // each ends in a byte without the top bit
	}
	return max(count, 1)
}

// eachField visits the fields of a message, with a nil body for a number. It reports whether it reached the end.
func eachField(message []byte, visit func(field uint64, body []byte)) bool {
	const varint, fixed64, delimited, fixed32 = 0, 1, 2, 5
	for len(message) > 0 {
		key, n := binary.Uvarint(message)
		if n <= 0 {
			return false
		}
		message = message[n:]
		value, n := binary.Uvarint(message)
		var body []byte
		switch kind := key & 7; {
		case kind == fixed64:
			n = 8
		case kind == fixed32:
			n = 4
		case kind == delimited && n > 0 && value <= uint64(len(message)-n):
			body, n = message[n:n+int(value)], n+int(value)
		case kind != varint:
			return false
		}
		if n <= 0 || n > len(message) {
			return false
		}
		visit(key>>3, body)
		message = message[n:]
	}
	return true
}
