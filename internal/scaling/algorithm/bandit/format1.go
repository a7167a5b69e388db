package bandit

// This file is format 1: what released versions stored. Its types are frozen, since gob matches fields by name
// and silently drops the rest.
//
// The struct literals have no keys, so that adding a live field does not compile. Such a change takes a new format,
// with a migration in UnmarshalBinary. Format 1 carries no number, so a Format field added later reads as 0 from it.

type savedV1 struct {
	Forecaster []byte
	Regret     regretV1
}

type regretV1 struct {
	Up, Down float64
	At       int64
}

func (r regret) stored() regretV1 { return regretV1{r.up, r.down, r.at} }
func (v regretV1) live() regret   { return regret{v.Up, v.Down, v.At} }
