package structure

import "sync"

// lazyMap computes the value of each key once. Different keys are computed in
// parallel. The zero value is empty and ready for use.
type lazyMap[K comparable, V any] struct {
	entries sync.Map // K to func() V
}

// get returns the value of key, calling compute if nobody has yet.
func (m *lazyMap[K, V]) get(key K, compute func() V) V {
	entry, ok := m.entries.Load(key)
	if !ok {
		entry, _ = m.entries.LoadOrStore(key, sync.OnceValue(compute))
	}
	return entry.(func() V)()
}
