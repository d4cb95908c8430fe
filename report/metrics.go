package report

import (
	"maps"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"framewise/bench"
	"framewise/score/stats"
)

// Metrics are by name.
type Metrics map[string]Metric

// Metric is a percentage and its 95% interval, from N questions on some videos.
type Metric struct {
	Value  float64 `json:"value"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	N      int     `json:"n"`
	Videos int     `json:"videos"`
}

// TooFewVideos reports whether a score's interval is the whole range, for want of videos behind it or one of its parts.
func (m Metric) TooFewVideos() bool {
	return m.Videos < stats.MinVideos || m.Low == 0 && m.High == max(100, m.Value)
}

// sums holds, for each measure and then each video, the total of its values and their count. A video's
// values must come together.
type sums struct {
	measures map[string]*[][2]float64
	videos   int
	video    string // the last
}

func newSums() *sums { return &sums{measures: map[string]*[][2]float64{}} }

func (s *sums) add(measure, video string, value float64) {
	if s.videos == 0 || video != s.video {
		s.videos, s.video = s.videos+1, video
	}
	column := s.measures[measure]
	if column == nil {
		column = new([][2]float64)
		s.measures[measure] = column
	}
	*column = append(*column, make([][2]float64, s.videos-len(*column))...)
	(*column)[s.videos-1][0] += value
	(*column)[s.videos-1][1]++
}

// byVideo brings each video's outcomes together, in their order. It copies them only if they are not so already.
func byVideo(outcomes []bench.Outcome) []bench.Outcome {
	places, stretches := map[string][]int{}, 0
	for i := range outcomes {
		if places[outcomes[i].Video] = append(places[outcomes[i].Video], i); i == 0 || outcomes[i].Video != outcomes[i-1].Video {
			stretches++
		}
	}
	if stretches == len(places) {
		return outcomes
	}
	ordered := make([]bench.Outcome, 0, len(outcomes))
	for i := range outcomes {
		if own := places[outcomes[i].Video]; own[0] == i {
			for _, place := range own {
				ordered = append(ordered, outcomes[place])
			}
		}
	}
	return ordered
}

// measured sums up outcomes that come by video.
func measured(p *bench.Protocol, outcomes []bench.Outcome, otherParser bool) *sums {
	s := newSums()
	p.Measure(outcomes, otherParser, func(item *bench.Item, measure string, value float64) { s.add(measure, item.Video, value) })
	return s
}

// estimate fills in the metrics of outcomes that come by video: overall, by the other parser, and by tag.
func (s *Summary) estimate(outcomes []bench.Outcome) {
	type tag struct{ name, value string }
	overall, tagged := newSums(), map[tag]*sums{}
	var last *bench.Item
	var targets []*sums // of the last item
	s.protocol.Measure(outcomes, false, func(item *bench.Item, measure string, value float64) {
		if item != last {
			last, targets = item, append(targets[:0], overall)
			for name, text := range item.Tags {
				if tagged[tag{name, text}] == nil {
					tagged[tag{name, text}] = newSums()
				}
				targets = append(targets, tagged[tag{name, text}])
			}
		}
		for _, target := range targets {
			target.add(measure, item.Video, value)
		}
	})
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	start := func(of *sums) Metrics {
		metrics := Metrics{}
		group.Go(func() error {
			maps.Copy(metrics, of.metrics(s.protocol.Metrics()))
			return nil
		})
		return metrics
	}
	s.Metrics, s.Tags = start(overall), map[string]map[string]Metrics{}
	if s.protocol.HasOfficialParser() {
		if other := measured(s.protocol, outcomes, true); s.protocol.Official {
			s.CarefulMetrics = start(other)
		} else {
			s.OfficialMetrics = start(other)
		}
	}
	for t, of := range tagged {
		if s.Tags[t.name] == nil {
			s.Tags[t.name] = map[string]Metrics{}
		}
		s.Tags[t.name][t.value] = start(of)
	}
	_ = group.Wait() // none fails
}

// metrics estimates those of the list that have a value.
func (s *sums) metrics(list []bench.Metric) Metrics {
	metrics := Metrics{}
	for _, metric := range list {
		if m, ok := s.metric(metric); ok {
			metrics[metric.Name] = m
		}
	}
	return metrics
}

// metric has no value if one of its measures has none, or if it is infinite.
func (s *sums) metric(metric bench.Metric) (m Metric, ok bool) {
	videos, n := s.table(metric)
	var e stats.Estimate
	switch {
	case n == 0:
		return m, false
	case metric.Combine == nil:
		e = stats.Mean(videos)
	default:
		e = stats.Combined(videos, metric.Combine)
	}
	return Metric{100 * e.Value, 100 * e.Low, 100 * e.High, n, len(videos)}, !math.IsInf(e.Value, 0)
}

// table has a row for each video, with a sum and a count for each of the metric's measures.
// n is the count of the largest measure, or 0 if one has no values.
func (s *sums) table(metric bench.Metric) (videos [][]float64, n int) {
	measures := metric.Of
	if measures == nil {
		measures = []string{metric.Name}
	}
	width := 2 * len(measures)
	cells, present := make([]float64, s.videos*width), make([]bool, s.videos)
	for i, measure := range measures {
		if s.measures[measure] == nil {
			return nil, 0
		}
		count := 0
		for video, sum := range *s.measures[measure] {
			copy(cells[video*width+2*i:], sum[:])
			count, present[video] = count+int(sum[1]), present[video] || sum[1] > 0
		}
		n = max(n, count)
	}
	videos = make([][]float64, 0, s.videos)
	for video := range present {
		if present[video] {
			videos = append(videos, cells[video*width:][:width])
		}
	}
	return videos, n
}

// MainMetrics are those that breakdowns show, in order.
func MainMetrics(p *bench.Protocol) []bench.Metric {
	return slices.DeleteFunc(slices.Clone(p.Metrics()), func(m bench.Metric) bool { return !m.Main })
}

// Names lists those of the metrics that have a value, in the list's order.
func (m Metrics) Names(list []bench.Metric) (names []string) {
	for _, metric := range list {
		if _, ok := m[metric.Name]; ok {
			names = append(names, metric.Name)
		}
	}
	return names
}
