package bench

import "framewise/score"

// Right reports whether an answer is the right option, has an IoU of 0.5 or more, or passed its judge.
// One that the metrics leave out is not known.
func (p *Protocol) Right(o *Outcome) (right, known bool) {
	switch {
	case !o.Score.Replied(), o.Score.Status == score.Refused && p.ExcusesRefusals(), o.Task == Unscored, o.Task == Choice && o.Answer == "":
		return false, false
	case o.Task == Open:
		return o.Judgement.Value >= rightFrom, o.Judgement.Status == score.Graded
	}
	return o.Score.Value >= rightFrom, true
}
