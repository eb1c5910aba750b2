// Package lazy has values that are computed once, when first needed. Unlike with [sync.OnceValue], the zero
// value is ready for use, so a table of millions of them costs no allocation for each.
package lazy

import "sync"

// Value is one such value. It is safe for concurrent use.
type Value[T any] struct {
	once    sync.Once
	value   T
	failure any // what computing it panicked with
}

// Get returns the value, calling compute if nobody has yet. If that panics, so does every call.
func (v *Value[T]) Get(compute func() T) T {
	v.once.Do(func() {
		defer func() { v.failure = recover() }()
		v.value = compute()
	})
	if v.failure != nil {
		panic(v.failure)
	}
	return v.value
}

// Map has a [Value] for each key. Different keys are computed in parallel.
type Map[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*Value[V]
}

// Get is [Value.Get] for the value of a key.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	m.mu.Lock()
	entry := m.entries[key]
	if entry == nil {
		if m.entries == nil {
			m.entries = map[K]*Value[V]{}
		}
		entry = new(Value[V])
		m.entries[key] = entry
	}
	m.mu.Unlock()
	return entry.Get(compute)
}
