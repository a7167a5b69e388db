package integration

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// hpaZeroCases have a minReplicas of 0.
var hpaZeroCases = map[string]hpaCase{
	"goes to zero and back": {replicas: 3, toZero: true, behavior: hpaUnlimited(), syncs: []hpaSync{
		{publish: 0, wantZero: true}, {publish: 0, wantZero: true}, {publish: 1, want: 1}, {publish: 0, wantZero: true}, {publish: 7, want: 7},
	}},
	"stops at one without that minimum": {replicas: 3, behavior: hpaUnlimited(), syncs: []hpaSync{{publish: 0, want: 1}}},
	"stays at zero on an error":         {toZero: true, behavior: hpaUnlimited(), syncs: []hpaSync{{fail: true, wantZero: true}}},
	"wakes four pods without a behavior": {toZero: true, syncs: []hpaSync{
		{publish: 50, want: 4}, {publish: 0, want: 8},
	}},
	"wakes four pods with the default limits": {toZero: true, behavior: &hpaBehavior{ScaleDown: hpaDirection(0)}, syncs: []hpaSync{{publish: 50, want: 4}}},
	"never wakes under a limit in percent alone": {
		toZero: true, behavior: &hpaBehavior{ScaleUp: hpaDirection(0, percentLimit(900, hpaForever))},
		syncs: []hpaSync{{publish: 5, wantZero: true}},
	},
	"wakes late behind a scale-up window": {toZero: true, behavior: &hpaBehavior{ScaleUp: hpaDirection(12)}, syncs: []hpaSync{
		{publish: 2}, {after: 13 * time.Second, publish: 2, want: 2},
	}},
	"holds the last pod for the window": {replicas: 1, toZero: true, behavior: &hpaBehavior{ScaleDown: hpaDirection(12)}, syncs: []hpaSync{
		{publish: 0}, {after: 13 * time.Second, publish: 0, wantZero: true},
	}},
	"rounds a limit in percent down to zero": {
		replicas: 1, toZero: true, behavior: &hpaBehavior{ScaleDown: hpaDirection(0, percentLimit(10, hpaForever))},
		syncs: []hpaSync{{publish: 0, wantZero: true}},
	},
	"writes back pods that still count at zero": {toZero: true, behavior: hpaUnlimited(), syncs: []hpaSync{{surge: 10, publish: 9, want: 10}}},
	"is kept from zero by a CPU metric": {replicas: 1, toZero: true, cpuTarget: 88, measured: 1, behavior: hpaUnlimited(), syncs: []hpaSync{
		{publish: 0, cpuPercent: 1, want: 1}, {publish: 0, cpuPercent: 0, wantZero: true},
	}},
	"wakes past a failing CPU metric": {toZero: true, cpuTarget: 88, behavior: hpaUnlimited(), syncs: []hpaSync{
		{publish: 2, want: 2}, {publish: 0, want: 2},
	}},
}

// hpaBacklogCases are about a metric on a queue's length, beside desired-replicas.
var hpaBacklogCases = map[string]hpaCase{
	"divides a backlog by its target": {replicas: 2, backlogTarget: "20", behavior: hpaUnlimited(), syncs: []hpaSync{
		{backlog: 200, want: 10}, {backlog: 220, want: 10}, {backlog: 180, want: 10}, {backlog: 221, want: 12}, {backlog: 0, want: 1},
	}},
	"divides by a fractional target exactly": {replicas: 2, backlogTarget: "700m", behavior: hpaUnlimited(), syncs: []hpaSync{
		{backlog: 21, want: 30}, {backlog: 42, want: 60}, {backlog: 7, want: 10},
	}},
	"writes surge pods back on a backlog": {replicas: 10, backlogTarget: "20", behavior: hpaUnlimited(), syncs: []hpaSync{{surge: 3, backlog: 240, want: 13}}},
	"lets a raised queue guard sleep": {replicas: 2, backlogTarget: "200", behavior: hpaUnlimited(), syncs: []hpaSync{
		{publish: 5, backlog: 400, want: 5}, {publish: 2, backlog: 300, want: 2}, {publish: 2, backlog: 900, want: 5},
	}},
	"wakes on the queue guard alone": {toZero: true, backlogTarget: "200", behavior: hpaUnlimited(), syncs: []hpaSync{
		{fail: true, wantZero: true}, {fail: true, backlog: 1, want: 1}, {fail: true, want: 1}, {publish: 0, backlog: 1, want: 1}, {publish: 0, wantZero: true},
	}},
}

// randomQueueCases walk in and out of zero. As in randomHPACases, time plays no part.
func randomQueueCases() map[string]hpaCase {
	const cases, syncs = 3, 20
	random := rand.New(rand.NewPCG(3, 4))
	all := map[string]hpaCase{}
	for i := range cases {
		target := 1 + random.IntN(30)
		limited := hpaDirection(0, podsLimit(4+random.Int32N(8), hpaForever), percentLimit(100, hpaForever))
		// The limit on scale-up counts earlier scale-downs, which the controller forgets after their own period.
		free := hpaDirection(0, podsLimit(10000, hpaForever))
		walk := hpaCase{toZero: true, max: 20, backlogTarget: fmt.Sprint(target), behavior: &hpaBehavior{ScaleUp: limited, ScaleDown: free}}
		if i == 0 {
			walk.behavior = hpaUnlimited()
		}
		for range syncs {
			step := hpaSync{fail: random.IntN(6) == 0}
			if random.IntN(3) > 0 {
				step.publish, step.backlog, step.surge = random.IntN(8), random.IntN(15*target), random.Int32N(2)
			}
			walk.syncs = append(walk.syncs, step)
		}
		all[fmt.Sprint("random queue ", i)] = walk
	}
	return all
}
