package policy

// MayServe says whether a value may go to an HPA whose count is current, which is 0 if unknown.
// The HPA may have scaled up on its other metrics since a stale value was decided,
// so such a value may hold or raise the count but not lower it.
func MayServe(value, current int, stale bool) bool {
	return !stale || value >= current
}
