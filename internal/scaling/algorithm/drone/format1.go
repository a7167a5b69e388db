package drone

import "time"

// This file is format 1: what released versions stored. Its types are frozen, since gob matches fields by name
// and silently drops the rest.
//
// Array sizes are literal and the struct literals have no keys, so that resizing a live array or adding a live
// field does not compile. Such a change takes a new format, with a migration in UnmarshalBinary.

type savedV1 struct {
	Format            int
	Context           string
	MaxCPU, MaxMemory float64
	Filter            []byte
	Round             roundV1
	Points            pointsV1
	Misses            histogramV1
	Downhold          stabilizerV1
}

type roundV1 struct {
	Start, Last                   time.Time
	Demand, Need                  float64
	Footprint                     footprintV1
	Readings, Pods, BadShare, Use float64
}

type footprintV1 struct{ CPU, Memory, Utilization float64 }

func (r round) stored() roundV1 {
	f := r.footprint
	return roundV1{r.start, r.last, r.demand, r.need, footprintV1{f.cpu, f.memory, f.utilization}, r.readings, r.pods, r.badShare, r.use}
}

func (v roundV1) live() round {
	f := v.Footprint
	return round{v.Start, v.Last, v.Demand, v.Need, footprint{f.CPU, f.Memory, f.Utilization}, v.Readings, v.Pods, v.BadShare, v.Use}
}

type pointsV1 []pointV1

type pointV1 struct {
	Input               [2]float64
	Performance, LogUse float64
}

func storedPoints(points []point) pointsV1 {
	stored := make(pointsV1, len(points))
	for i, p := range points {
		stored[i] = pointV1{p.input, p.performance, p.logUse}
	}
	return stored
}

func (v pointsV1) live() []point {
	points := make([]point, len(v))
	for i, p := range v {
		points[i] = point{p.Input, p.Performance, p.LogUse}
	}
	return points
}

type histogramV1 struct {
	Bins  [13]binV1
	Total float64
}

type binV1 struct{ Weight, Mean float64 }

func (h errorHistogram) stored() histogramV1 {
	var bins [len(h.bins)]binV1
	for i, bin := range h.bins {
		bins[i] = binV1{bin.weight, bin.mean}
	}
	return histogramV1{bins, h.total}
}

func (v histogramV1) live() errorHistogram {
	var bins [len(v.Bins)]errorBin
	for i, bin := range v.Bins {
		bins[i] = errorBin{bin.Weight, bin.Mean}
	}
	return errorHistogram{bins, v.Total}
}

type stabilizerV1 struct {
	Highest [3]int
	Minute  time.Time
}

func (s stabilizer) stored() stabilizerV1 { return stabilizerV1{s.highest, s.minute} }
func (v stabilizerV1) live() stabilizer   { return stabilizer{v.Highest, v.Minute} }
