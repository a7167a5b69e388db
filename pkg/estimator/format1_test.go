package estimator

import (
	"bytes"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/test/stored"
)

func TestEveryStoredFieldSurvivesARoundTrip(t *testing.T) {
	stored.RoundTrip(t, ksurfV1.live, ksurfState.stored)
	stored.RoundTrip(t, ksurfNetV1.live, ksurfNetState.stored)
	stored.RoundTrip(t, sensitivitiesV1.live, sensitivities.stored)
	stored.RoundTrip(t, forecasterV1.live, forecasterState.stored)
}

func TestReleasedFiltersAreWrittenBackByteForByte(t *testing.T) {
	eachFilter(t, func(t *testing.T, name string, build func() Filter) {
		fixture := stored.Fixture(t, name+".bin")
		saved, err := stored.Restore(t, build(), fixture).MarshalBinary()
		if err != nil || !bytes.Equal(saved, fixture) {
			t.Errorf("%d bytes came back as %d other ones, with error %v", len(fixture), len(saved), err)
		}
	})
}

func TestReleasedLevelTrendArrives(t *testing.T) {
	f := stored.Restore(t, NewLevelTrend(), stored.Fixture(t, "leveltrend.bin"))
	stored.Equal(t, "the last value", f.last, 98.86042632681672)
	stored.Equal(t, "the level", f.stage.track.level, 99.37926204721592)
	stored.Equal(t, "the trend", f.stage.track.trend, -0.03587158443868063)
	stored.Equal(t, "the scale", f.stage.scale, 52.958015023743336)
}

func TestReleasedKsurfArrives(t *testing.T) {
	k := stored.Restore(t, NewKsurf(), stored.Fixture(t, "ksurf.bin"))
	s := &k.state
	stored.Equal(t, "the count", s.recent.count, 300)
	stored.Equal(t, "the last value", s.recent.ago(0).value(), 98.86042632681672)
	stored.Equal(t, "the scale", s.recent.ago(0).scale, 11.102154125724683)
	stored.Equal(t, "a covariance", s.components.covariance[0], 0.05808881078028179)
	stored.Equal(t, "the level", s.stage.track.level, 101.08951327608683)
	stored.Equal(t, "an earlier trend", s.before[0].trend, -0.004376186611606981)
	stored.Equal(t, "the cleaned value", s.cleaned[scoredSteps], 101.06844011026628)
	stored.Equal(t, "an attention weight", k.attention.Weights[0], 0.010024814866483212)
}

func TestReleasedKsurfNetArrives(t *testing.T) {
	k := stored.Restore(t, NewKsurfNet(), stored.Fixture(t, "ksurfnet.bin"))
	stored.Equal(t, "Ksurf's level", k.ksurf.state.stage.track.level, 101.08951327608683)
	stored.Equal(t, "the level", k.state.track.level, 101.33045953285097)
	stored.Equal(t, "the raw variance", k.state.raw.variance, 156.76781645644303)
	stored.Equal(t, "the filtered variance", k.state.filtered.variance, 87.01765120086553)
	stored.Equal(t, "the level in training", k.net.sensitivities.track.level, 112.67966812098886)
	stored.Equal(t, "a derivative", k.net.sensitivities.derivatives[83][0], 1.4018751382827759)
	stored.Equal(t, "an LSTM weight", k.net.lstm.Weights[0], -0.11367519944906235)
}

func TestReleasedForecasterArrives(t *testing.T) {
	fixture := stored.Fixture(t, "forecaster-1.bin")
	s := &stored.Restore(t, NewForecaster(NewLevelTrend()), fixture).state
	stored.Equal(t, "the history's length", s.past.last-s.past.first, 238)
	stored.Equal(t, "its first value", s.past.series(0)[0], 500)
	stored.Equal(t, "the slowest mean", s.levels.means[threeHourMean], 140.16736401673643)
	stored.Equal(t, "the peak", s.levels.peak, 441.4225941422594)
	stored.Equal(t, "the period", s.seasons.periods()[shortSeason], 40)
	stored.Equal(t, "the filtered level", s.filtered.Level, 99.98833902217027)
	h := &s.horizons[peakHorizon]
	stored.Equal(t, "a regression weight", h.regression.weights[0], -0.020248351618647575)
	stored.Equal(t, "an error model's age", h.errorModels[1].age, 71.09554050374598)
	stored.Equal(t, "a scale weight", h.errorModels[1].weights[0], 0.08166845142841339)
	stored.Equal(t, "the jumps", h.jumps[0].count, 6.7708306312561035)
	stored.Equal(t, "the surges that came", h.surges[shortSeason].came[1], [...]float32{0.95617414, 2.929509, 0})
	stored.Equal(t, "an open forecast", h.open[0].centre, 100.06862265363581)
}

// forecaster-1.bin was saved before format 1 had these two fields; this fixture has them all.
func TestReleasedUnfilteredForecasterArrives(t *testing.T) {
	fixture := stored.Fixture(t, "forecaster-1-unfiltered.bin")
	stored.GobFields[savedForecasterV1](t, fixture)
	s := &stored.Restore(t, NewForecaster(nil), fixture).state
	stored.Equal(t, "the slowest mean's distance", s.levels.squaredDistances[threeHourMean], 66.68136696803225)
	stored.Equal(t, "whether a period is proved", s.seasons.known, true)
}

// These constants size no stored array, but say what its entries mean. Changing one takes a new format.
func TestStoredNumbersKeepTheirMeaning(t *testing.T) {
	stored.Equal(t, "the step", stepLength, 15*time.Second)
	stored.Equal(t, "the tiers", tierShapes, [...]struct{ width, slots int64 }{{1, 1120}, {4, 4380}, {20, 4056}})
	stored.Equal(t, "the means", meanSpans, [...]float64{2, 6, 20, 80, 720})
	stored.Equal(t, "the volatilities", volatilitySpans, [...]float64{8, 48, 480})
	stored.Equal(t, "the top level", topLevel, 0.9)
	stored.Equal(t, "the error bins", []float64{lowestError, errorBinWidth}, []float64{-3, 0.14})
	stored.Equal(t, "the jump bins", []float64{lowestJump, jumpBinWidth}, []float64{0.2, 0.12})
	stored.Equal(t, "the surge bins", []float64{leastSurge, surgeBinWidth}, []float64{0.2, 0.1})
	stored.Equal(t, "the networks' scaling", []float64{squashLimit, outputGain, logRange}, []float64{4, 4, 3})
	stored.Equal(t, "the horizons", []int{peakHorizon, leadHorizon}, []int{0, 1})
	stored.Equal(t, "the votes", []int{splitVote, unanimousVote, edgeVote}, []int{0, 1, 2})
	stored.Equal(t, "the seasons", []int{shortSeason, hourSeason, longSeason, daySeason, weekSeason}, []int{0, 1, 2, 3, 4})
	stored.Equal(t, "the regressors",
		[]int{lastChange, filterLevel, filterTrend, typicalChange, shortSeasonChange, hourlyChange, dailyChange}, []int{5, 6, 7, 8, 9, 10, 11})
	stored.Equal(t, "the scale features",
		[]int{centreFeature, busyLevelFeature, meanDistanceFeature, peakDistanceFeature, slowMeanFeature}, []int{3, 4, 5, 6, 7})
}
