package loops

import "slices"

// simulation runs profiles under one schedule. Every thread has a CPU, all start
// together, and an iteration costs the same wherever it runs.
type simulation struct {
	Schedule
	threads  uint64
	libomp   bool
	overhead float64 // of handing out a chunk, unless the schedule is static

	clocks []float64 // by thread if static, otherwise a heap
	spans  []span    // those that are not used up
	at     uint64
	// long is the time from which cutting up a span makes the result a guess.
	long    float64
	guessed bool
}

// longShare is the part of a thread's fair share that is worth a warning.
const longShare = 0.1

// run returns the time of one instance.
func (s *simulation) run(p *profile) float64 {
	if len(p.spans) == 0 {
		return 0
	}
	s.clocks = slices.Grow(s.clocks[:0], int(s.threads))[:s.threads]
	clear(s.clocks)
	s.spans, s.at, s.long = p.spans, 0, longShare*p.work()/float64(s.threads)
	count := p.spans[len(p.spans)-1].to
	switch {
	case s.Kind == Static && s.Chunk == 0:
		for i := range s.threads {
			s.clocks[i] = s.take(count/s.threads + min(count%s.threads-min(i, count%s.threads), 1))
		}
	case s.Kind == Static:
		s.deal(count)
	default:
		s.queue(count)
	}
	return slices.Max(s.clocks)
}

// take uses up so many iterations, and returns their time.
func (s *simulation) take(size uint64) (time float64) {
	end := s.at + size
	for len(s.spans) > 0 && s.spans[0].from < end {
		first := s.spans[0]
		if from, to := max(first.from, s.at), min(first.to, end); from < to {
			time += first.each() * float64(to-from)
		}
		if first.to > end {
			s.guessed = s.guessed || first.seconds > s.long
			break
		}
		s.spans = s.spans[1:]
	}
	s.at = end
	return time
}

// alike returns how many of the next chunks lie in one span, and so cost the same.
func (s *simulation) alike() uint64 {
	if len(s.spans) == 0 || s.spans[0].to <= s.at {
		return 0
	}
	return (s.spans[0].to - s.at) / s.Chunk
}

// deal hands out chunks in turn; whole rounds of like ones at once.
func (s *simulation) deal(count uint64) {
	for turn := uint64(0); s.at < count; {
		if rounds := s.alike() / s.threads; rounds > 1 {
			time := s.take((rounds-1)*s.threads*s.Chunk) / float64(s.threads)
			for i := range s.clocks {
				s.clocks[i] += time
			}
		}
		s.clocks[turn] += s.take(min(s.Chunk, count-s.at))
		turn = (turn + 1) % s.threads
	}
}

// queue hands each chunk to the thread that is free first. A long series of like
// chunks goes in shrinking batches, which end as evenly as single ones would.
func (s *simulation) queue(count uint64) {
	for s.at < count {
		size, chunks := s.guided(count-s.at), uint64(1)
		if size <= s.Chunk {
			chunks = max(s.alike()/(2*s.threads), 1)
			size = chunks * s.Chunk
		}
		s.clocks[0] += s.take(min(size, count-s.at)) + float64(chunks)*s.overhead
		s.sink()
	}
}

// guided returns the size of the next chunk, as the runtime works it out, before its minimum applies.
func (s *simulation) guided(left uint64) uint64 {
	switch {
	case s.Kind != Guided:
		return 0
	case !s.libomp:
		return (left-1)/s.threads + 1
	}
	return left / (2 * s.threads)
}

// sink restores the heap after its least clock has advanced.
func (s *simulation) sink() {
	h := s.clocks
	for at, child := 0, 1; child < len(h); at, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1] < h[child] {
			child++
		}
		if h[at] <= h[child] {
			return
		}
		h[at], h[child] = h[child], h[at]
	}
}
