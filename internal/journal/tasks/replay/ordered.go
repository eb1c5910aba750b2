package replay

import "container/heap"

// ordered is a priority queue that gives its least item first.
type ordered[T any] struct {
	items []T
	less  func(a, b T) bool
}

func (o *ordered[T]) Len() int           { return len(o.items) }
func (o *ordered[T]) Less(a, b int) bool { return o.less(o.items[a], o.items[b]) }
func (o *ordered[T]) Swap(a, b int)      { o.items[a], o.items[b] = o.items[b], o.items[a] }

// Push and Pop only complete heap.Interface; push and pop keep items out of interfaces, which would allocate.
func (o *ordered[T]) Push(any) {}
func (o *ordered[T]) Pop() any { return nil }

func (o *ordered[T]) push(item T) {
	o.items = append(o.items, item)
	heap.Push(o, nil)
}

func (o *ordered[T]) pop() T {
	heap.Pop(o)
	last := o.items[len(o.items)-1]
	o.items = o.items[:len(o.items)-1]
	return last
}
