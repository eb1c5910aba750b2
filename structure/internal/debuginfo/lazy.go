package debuginfo

import "sync"

// lazy is a value that is computed once, when first needed.
type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(compute func() T) T {
	l.once.Do(func() { l.value = compute() })
	return l.value
}

// lazyMap is a lazy value for each key. Different keys are computed in parallel.
type lazyMap[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*lazy[V]
}

func (m *lazyMap[K, V]) get(key K, compute func() V) V {
	m.mu.Lock()
	entry := m.entries[key]
	if entry == nil {
		if m.entries == nil {
			m.entries = map[K]*lazy[V]{}
		}
		entry = new(lazy[V])
		m.entries[key] = entry
	}
	m.mu.Unlock()
	return entry.get(compute)
}
