package qwenvl

import (
	"time"

	"framewise/infer"
	"framewise/infer/graph"
	"framewise/media"
	"framewise/models"
	"framewise/models/hf"
	"framewise/models/local"
	"framewise/models/nn"
)

// ear is a sound tower.
type ear interface {
	SoundRate() int
	Windows(*media.Sound) []local.Window
	SoundTower(nn.Builder) *graph.Value
}

// omni is the local.Vision and local.Hearing of an Omni model. It sees as its generation's vision-language
// model does, but tells the time in positions that advance by one for each token of sound.
type omni struct {
	local.Vision
	ear
	processor                        processor
	soundStart, soundToken, soundEnd string
	// inTurns is Qwen2.5-Omni's way: whole positions, and frames and sound in turns of turnSeconds.
	// Otherwise positions have fractions, and tokens come in their order.
	inTurns bool
}

const turnSeconds = 2

func (o *omni) SoundPlaceholder() (hf.Content, string) {
	return hf.Content{Type: "audio"}, o.soundStart + o.soundToken + o.soundEnd
}

func (o *omni) WriteSound(p *local.Prompt, sound *media.Sound) {
	p.Text(o.soundStart)
	p.Place(p.SoundTokens(o.soundToken, sound))
	p.Text(o.soundEnd)
}

// WriteVideo counts time from the first frame, as Qwen2.5-VL does.
func (o *omni) WriteVideo(p *local.Prompt, clip *media.Clip, label models.Labeller) {
	if label != nil {
		o.processor.writePairs(p, clip, label)
		return
	}
	units, ticks := o.timedPairs(clip, clip.Frames[0].Time)
	o.processor.write(p, o.processor.videoToken, units, ticks)
}

func (o *omni) timedPairs(clip *media.Clip, origin time.Duration) ([]local.Unit, []float32) {
	return timedPairs(clip, origin, float64(o.SoundRate()), o.inTurns)
}

// WriteVideoWithSound counts time from the sound's start, so that a frame has the position of what is heard with it.
func (o *omni) WriteVideoWithSound(p *local.Prompt, clip *media.Clip, sound *media.Sound) {
	units, ticks := o.timedPairs(clip, 0)
	o.writeMarkers(p, o.processor.start, o.soundStart)
	p.Place(o.weave(o.processor.tokens(p, o.processor.videoToken, units, ticks), p.SoundTokens(o.soundToken, sound)))
	o.writeMarkers(p, o.soundEnd, o.processor.end)
}

func (o *omni) writeMarkers(p *local.Prompt, first, second string) {
	if p.Text(first); o.inTurns {
		p.RepeatPosition()
	}
	p.Text(second)
}

// weave puts each token of the frames before the sound of its moment, or of its turn.
func (o *omni) weave(frames, sound []infer.Token) []infer.Token {
	woven, turn, turnLength := make([]infer.Token, 0, len(frames)+len(sound)), 0, turnSeconds*o.SoundRate()
	for _, token := range frames {
		due := token.Position[0]
		if o.inTurns {
			// The reference moves on by one turn at most for each token, so a pair after a gap gives one token to each turn between.
			turn = min(turn+1, int(due)/turnLength)
			due = float32(turn * turnLength)
		}
		for len(sound) > 0 && sound[0].Position[0] < due {
			woven, sound = append(woven, sound[0]), sound[1:]
		}
		woven = append(woven, token)
	}
	return append(woven, sound...)
}
