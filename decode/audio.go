package decode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/asticode/go-astiav"

	"framewise/media"
)

const (
	// jitter is how far a frame's time may be from where the sound has got to, and still follow on.
	jitter = 40 * time.Millisecond
	// longestOverlap is the most sound that is dropped because its time has already passed.
	longestOverlap = 2 * time.Second
	// mostSilence is the most that a late start and gaps may add up to.
	mostSilence = 3 * time.Hour
	// raggedPackets may fail at the start, where a recording can begin inside a frame.
	raggedPackets = 4
)

// track implements media.Track.
type track struct {
	*demuxer
	decoder   *astiav.CodecContext
	frame     *astiav.Frame
	resampler resampler

	// Read hands out ready, but first puts silence zeros at position gap in it.
	ready        []float32
	buffer       []float32 // the memory of ready
	gap, silence int
	err          error // for when those run out

	made, filled int // all the samples so far, and the zeros among them
	overlap      int // samples still to drop
	heard        bool
	failures     int

	// In a format whose clock can jump, the frames' stream leads: see splice.
	leader                        *astiav.Stream
	lastStamp, splices, leaderEnd time.Duration
}

func (t *track) Duration() time.Duration {
	return max(0, time.Duration(t.format.Duration())*time.Microsecond)
}

func (t *track) Close() {
	t.resampler.drain(nil)
	if t.decoder != nil {
		t.decoder.Free()
	}
	t.frame.Free()
	t.close()
}

func (t *track) Read(ctx context.Context, samples []float32) (int, error) {
	for n := 0; ; {
		switch {
		case n == len(samples), n > 0 && len(t.ready)+t.silence == 0 && errors.Is(t.err, io.EOF):
			return n, nil
		case t.silence > 0 && t.gap == 0:
			zeros := min(t.silence, len(samples)-n)
			clear(samples[n : n+zeros])
			n, t.silence = n+zeros, t.silence-zeros
		case t.silence > 0:
			copied := copy(samples[n:], t.ready[:t.gap])
			n, t.gap, t.ready = n+copied, t.gap-copied, t.ready[copied:]
		case len(t.ready) > 0:
			copied := copy(samples[n:], t.ready)
			n, t.ready = n+copied, t.ready[copied:]
		case t.err != nil:
			return n, t.err
		default:
			t.err = t.decodeFrame(ctx)
		}
	}
}

// decodeFrame makes the next frame's samples ready. It returns io.EOF with the last.
func (t *track) decodeFrame(ctx context.Context) error {
	for ctx.Err() == nil {
		t.pulse()
		err := t.decoder.ReceiveFrame(t.frame)
		switch {
		case err == nil && frameDamaged(t.frame):
			err = errors.New("a frame is incomplete")
		case err == nil && t.failures > 0 && t.heard:
			err = astiav.ErrInvaliddata // so they were not the tags after an MP3's last frame
		case err == nil:
			return t.place()
		case errors.Is(err, astiav.ErrEof):
			t.offer(t.resampler.drain(t.buffer[:0]))
			return t.checkEnd()
		case errors.Is(err, astiav.ErrEagain):
			err = t.sendPacket()
		}
		if err != nil {
			if t.failures++; t.failures > raggedPackets || t.heard && !t.isPlain("mp3") {
				return fmt.Errorf("its sound is damaged or cut off at %.1f s (%w)", media.SampleTime(t.made).Seconds(), err)
			}
		}
	}
	return ctx.Err()
}

func (t *track) sendPacket() error {
	t.current.Unref()
	switch err := t.format.ReadFrame(t.current); {
	case t.complained.Load():
		return errors.New("part of the file cannot be read")
	case errors.Is(err, astiav.ErrEof):
		return t.decoder.SendPacket(nil)
	case errors.Is(err, astiav.ErrEagain):
		return nil
	case err != nil:
		return err
	}
	if t.leads(t.current.StreamIndex()) {
		t.splice()
	}
	switch {
	case t.current.StreamIndex() != t.stream.Index() || t.current.Size() == 0:
		return nil
	case t.current.Flags().Has(astiav.PacketFlagCorrupt) && !t.isBroadcast() && !t.isPlain("mp3"):
		return errors.New("a packet is incomplete") // a broadcast says so of a mere join, too
	}
	return t.decoder.SendPacket(t.current)
}

func (t *track) leads(stream int) bool { return t.leader != nil && t.leader.Index() == stream }

// splice closes the jumps in the leader's clock by the rule of video.retime, so that sound and
// frames stay together across joined recordings.
func (t *track) splice() {
	if t.current.Dts() == astiav.NoPtsValue {
		return
	}
	stamp := duration(t.current.Dts(), t.leader) - t.origin
	shown := duration(max(t.current.Pts(), t.current.Dts()), t.leader) - t.origin
	if t.lastStamp != noTime && (stamp < t.lastStamp || stamp > t.lastStamp+clockJump) {
		t.splices = t.leaderEnd - shown
	}
	t.lastStamp, t.leaderEnd = stamp, max(t.leaderEnd, shown+t.splices+duration(t.current.Duration(), t.leader))
}

// place puts the decoded frame at its time: after silence if it is late, without its start if early.
func (t *track) place() (err error) {
	samples := t.buffer[:0]
	if late := t.lateness(); late.Abs() > jitter || !t.heard {
		samples = t.resampler.drain(samples)
		count := int(math.Round(late.Seconds() * media.SampleRate))
		switch {
		case late > mostSilence-media.SampleTime(t.filled):
			return fmt.Errorf("the times of its sound leave more than %g hours empty", mostSilence.Hours())
		case late < -longestOverlap && t.heard:
			return fmt.Errorf("its sound is damaged: its times go back by %.1f s at %.1f s", -late.Seconds(), media.SampleTime(t.made).Seconds())
		case late > 0:
			t.gap, t.silence, t.overlap = max(0, len(samples)-t.overlap), count, min(t.overlap, len(samples))
			t.made, t.filled = t.made+count, t.filled+count
		default:
			t.overlap -= count
		}
	}
	t.heard, t.failures = true, 0
	if samples, err = t.resampler.append(samples, t.frame); err != nil {
		t.silence = 0
		return fmt.Errorf("cannot convert its sound to mono at %d Hz: %w", media.SampleRate, err)
	}
	t.offer(samples)
	return nil
}

// lateness is how long after the end of the sound so far the decoded frame starts.
func (t *track) lateness() time.Duration {
	at := t.time(t.frame.Pts())
	if at == noTime {
		return 0
	}
	late := at + t.splices - media.SampleTime(t.made+t.resampler.held()-t.overlap)
	if t.leader != nil && (late < -longestOverlap || late > clockJump && at+t.splices > t.leaderEnd+clockJump) {
		return 0 // the sound met a jump before the leader did
	}
	return late
}

func (t *track) offer(samples []float32) {
	dropped := min(t.overlap, len(samples))
	t.buffer, t.ready, t.overlap = samples, samples[dropped:], t.overlap-dropped
	t.made += len(t.ready)
	for i, sample := range t.ready {
		if !(sample >= -1 && sample <= 1) {
			t.ready[i] = float32(math.Copysign(1, float64(sample))) // lossy codecs overshoot; a float file can hold NaN
		}
	}
}

// checkEnd returns io.EOF if the track is whole. Only their headers show that MP3 and FLAC files are not.
func (t *track) checkEnd() error {
	end := media.SampleTime(t.made)
	switch {
	case !t.heard && t.failures > 0:
		return errors.New("its sound is damaged from the start")
	case !t.heard:
		return fmt.Errorf("%w, or only an empty one", media.ErrNoSound)
	case (t.isPlain("mp3") || t.isPlain("flac")) && !guessesDuration(t.format) && end < t.Duration()-time.Second/4:
		return fmt.Errorf("its sound is damaged or cut off: it has %.1f s of %.1f s", end.Seconds(), t.Duration().Seconds())
	}
	return io.EOF
}
