package podsize

import (
	"fmt"
	"slices"
)

const (
	// A step did worse if it has worseRatio times the bad requests of an earlier day, and of a day's budget, and at least leastBad.
	worseRatio, leastBad = 1.5, 10
	// squeezedShare of its request is where a pod's CPU may have been what failed requests.
	squeezedShare = 0.9
	// An hour is poor if it fails poorRatio times the objective's share. A step may add fewer than extraPoorHours of those to a day.
	poorRatio, extraPoorHours = 2, 3
)

func (h *fleetHour) poor(budget float64) bool { return h.bad > poorRatio*budget*h.requests+1 }

// didWorse says how the hours since a step were worse than those before it; empty if they were not.
// A spike fails requests at any size, so one alone counts only if the step could be its cause.
func didWorse(before, since []fleetHour, budget float64, lessCPU bool) string {
	var requests, bad, suspect float64
	before = before[max(0, len(before)-hoursInWeek):]
	for i := range before {
		requests, bad = requests+before[i].requests, bad+before[i].bad
	}
	days := max(1, float64(len(before))/hoursInDay)
	for i := range since {
		// The step fell somewhere in the first hour.
		if i <= 1 || (lessCPU && since[i].peak >= squeezedShare*since[i].size.CPU) {
			suspect += since[i].bad
		}
	}
	if suspect > max(worseRatio*budget*requests/days, worseRatio*bad/days, leastBad) {
		return fmt.Sprintf("%.0f requests were bad just after it or with the pods' CPU at their request, against %.0f a day before", suspect, bad/days)
	}
	var usual int
	for day := range slices.Chunk(before, hoursInDay) {
		usual = max(usual, poorHours(day, budget))
	}
	since = since[max(0, len(since)-hoursInDay):]
	if poor := poorHours(since, budget); poor >= usual+extraPoorHours && badShare(since) > worseRatio*budget {
		return fmt.Sprintf("the objective was missed in %d hours since, against at most %d a day before", poor, usual)
	}
	return ""
}

func badShare(hours []fleetHour) float64 {
	var requests, bad float64
	for i := range hours {
		requests, bad = requests+hours[i].requests, bad+hours[i].bad
	}
	return bad / max(requests, 1)
}

func poorHours(hours []fleetHour, budget float64) (count int) {
	for i := range hours {
		if hours[i].poor(budget) {
			count++
		}
	}
	return count
}
