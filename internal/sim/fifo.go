package sim

import "math"

// crumb is so small a part of a message that it can only be rounding error.
const crumb = 1e-6

// fifo is a first-in, first-out queue, as a fluid: within a step, messages arrive and are taken at steady rates.
// A message is known by its place in the order of arrival. Times are in steps, from the start of the oldest step that is kept.
type fifo struct {
	maxWait float64
	// arrived[i] is the place reached by the start of step i. It is empty when the queue is.
	arrived []float64
	// taken is the place of the oldest message.
	taken float64
	// overdue messages are still waiting, and already late.
	overdue float64
}

func (q *fifo) backlog() float64 {
	if len(q.arrived) == 0 {
		return 0
	}
	return q.arrived[len(q.arrived)-1] - q.taken
}

// length is the backlog as a broker gives it, in whole messages.
func (q *fifo) length() float64 { return max(0, math.Ceil(q.backlog()-crumb)) }

// advance passes one step, in which pods could take capacity messages. It adds to waits, unless that is nil.
// A message counts as late in the step in which its wait passes maxWait, so one that is never taken still does.
func (q *fifo) advance(arrivals, capacity float64, waits *Waits) (taken, late float64) {
	if len(q.arrived) == 0 {
		q.arrived = append(q.arrived, 0)
	}
	newest := q.arrived[len(q.arrived)-1] + arrivals
	q.arrived = append(q.arrived, newest)
	reached := q.taken + capacity
	if newest-reached < crumb {
		reached = newest
	}
	var takenLate float64
	if capacity > 0 {
		takenLate = q.take(reached, capacity, waits)
	}
	overdue := max(0, q.arrivedBy(float64(len(q.arrived)-1)-q.maxWait)-reached)
	taken, late = reached-q.taken, max(0, takenLate+overdue-q.overdue)
	q.taken, q.overdue = reached, overdue
	if reached == newest {
		q.arrived, q.taken = q.arrived[:0], 0
	}
	for len(q.arrived) > 1 && q.arrived[1] <= q.taken {
		q.arrived = q.arrived[1:]
	}
	return taken, late
}

// take works out the waits of the messages up to a place, and returns how many of them were late.
// Among those that arrived in one step, the wait changes in a straight line.
func (q *fifo) take(reached, capacity float64, waits *Waits) (late float64) {
	now := float64(len(q.arrived) - 2)
	for step := 0; step+1 < len(q.arrived) && q.arrived[step] < reached; step++ {
		from, to := max(q.taken, q.arrived[step]), min(reached, q.arrived[step+1])
		if to <= from {
			continue
		}
		// A wait under zero stands for a pod that was free before the message came.
		wait := func(place float64) float64 {
			arrivedAt := float64(step) + (place-q.arrived[step])/(q.arrived[step+1]-q.arrived[step])
			return now + (place-q.taken)/capacity - arrivedAt
		}
		shortest, longest := min(wait(from), wait(to)), max(wait(from), wait(to))
		late += (to - from) * shareOver(q.maxWait, shortest, longest)
		if waits != nil {
			waits.add(to-from, shortest*Step.Seconds(), longest*Step.Seconds())
		}
	}
	return late
}

// arrivedBy is the place reached by a time before now.
func (q *fifo) arrivedBy(time float64) float64 {
	if time <= 0 {
		return q.arrived[0]
	}
	step := min(int(time), len(q.arrived)-2)
	return q.arrived[step] + (time-float64(step))*(q.arrived[step+1]-q.arrived[step])
}

// shareOver is the share of values, spread evenly from lowest to highest, that exceed a limit.
func shareOver(limit, lowest, highest float64) float64 {
	switch {
	case highest <= limit:
		return 0
	case lowest >= limit:
		return 1
	}
	return (highest - limit) / (highest - lowest)
}
