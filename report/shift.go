package report

import (
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"

	"framewise/bench"
	"framewise/models"
	"framewise/score"
	"framewise/score/stats"
)

// The settings that say how a run tells the frames' times.
const (
	timeModeSetting   = "timestamps"
	timeShiftSetting  = "time_shift"
	timeFormatSetting = "time_format"
)

// Movement is how much later a run with shifted labels places the middles of its spans. A model that reads the labels moves by the shift.
type Movement struct {
	Shift float64 `json:"shift"`
	Unit  string  `json:"unit"` // of all the figures: seconds or frames
	// Against names the run that is measured from. Without one, it is the true spans.
	Against string `json:"against,omitempty"`

	Mean   float64  `json:"value"`
	Low    *float64 `json:"low"` // nil with too few videos
	High   *float64 `json:"high"`
	Median float64  `json:"median"`
	N      int      `json:"n"`
	Videos int      `json:"videos"`
}

func isShifted(p *bench.Protocol) bool { return p.Settings[timeModeSetting] == string(models.Shifted) }

func statesSpan(o *bench.Outcome) bool {
	return o.Task == bench.Temporal && o.Score.Status == score.Graded
}

func offsetFromTruth(p *bench.Protocol, outcomes []bench.Outcome) *Movement {
	return movement(p, func(yield func(*bench.Outcome, score.Span) bool) {
		for i := range outcomes {
			if !yield(&outcomes[i], outcomes[i].Span) {
				return
			}
		}
	})
}

// movement takes outcomes by video, each with the span to measure from. It is nil unless the run is shifted and states spans.
func movement(p *bench.Protocol, from iter.Seq2[*bench.Outcome, score.Span]) *Movement {
	m := &Movement{Unit: "seconds"}
	if m.Shift, _ = strconv.ParseFloat(p.Settings[timeShiftSetting], 64); !isShifted(p) || m.Shift == 0 {
		return nil
	}
	inFrames := p.Settings[timeFormatSetting] == string(models.FrameNumber)
	if inFrames {
		m.Unit = "frames"
	}
	const measure = "moved"
	scale, still, moved := math.Abs(m.Shift), newSums(), newSums()
	var distances []float64
	for o, span := range from {
		times := o.Reply.FrameTimes
		if !statesSpan(o) || inFrames && len(times) < 2 {
			continue
		}
		distance := (o.Score.Span[0] + o.Score.Span[1] - span[0] - span[1]) / 2
		if inFrames {
			distance /= (times[len(times)-1] - times[0]) / float64(len(times)-1)
		}
		distances = append(distances, distance)
		still.add(measure, o.Video, 0)
		moved.add(measure, o.Video, distance/scale)
	}
	d, ok := difference(still, moved, bench.Metric{Name: measure, Combine: onlyMean}, scale)
	if !ok {
		return nil
	}
	slices.Sort(distances)
	m.Mean, m.Median, m.N, m.Videos = d.Value, (distances[(d.N-1)/2]+distances[d.N/2])/2, d.N, d.Videos
	if d.Videos >= stats.MinVideos {
		m.Low, m.High = &d.Low, &d.High
	}
	return m
}

func (m *Movement) interval() string {
	if m.Low == nil {
		return tooFewVideos
	}
	return fmt.Sprintf("%+.1f to %+.1f", *m.Low, *m.High)
}

func (s *Summary) writeShift(w io.Writer) {
	if m := s.Shift; m != nil {
		fmt.Fprintf(w, "Labels were shifted by %+g %s. The %d predicted spans lie %+.1f %[2]s (%[5]s) from the true ones on average; the median is %+.1f.\n",
			m.Shift, m.Unit, m.N, m.Mean, m.interval(), m.Median)
	}
}
