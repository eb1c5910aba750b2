package structure

import "sync"

// lazyMap computes the value of each key once. Different keys are computed in
// parallel. The zero value is empty and ready for use.
type lazyMap[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*lazyEntry[V]
}

type lazyEntry[V any] struct {
	once    sync.Once
	value   V
	failure any // what computing it panicked with
}

// get returns the value of key, calling compute if nobody has yet. If that
// panics, so does every call for the key.
func (m *lazyMap[K, V]) get(key K, compute func() V) V {
	m.mu.Lock()
	entry := m.entries[key]
	if entry == nil {
		if m.entries == nil {
			m.entries = map[K]*lazyEntry[V]{}
		}
		entry = new(lazyEntry[V])
		m.entries[key] = entry
	}
	m.mu.Unlock()
	entry.once.Do(func() {
		defer func() { entry.failure = recover() }()
		entry.value = compute()
	})
	if entry.failure != nil {
		panic(entry.failure)
	}
	return entry.value
}
