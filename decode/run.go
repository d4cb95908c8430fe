package decode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/asticode/go-astiav"

	"framewise/media"
)

const cpuLabel = "cpu"

// decode passes the run's targets to keep, unless that is nil, and returns the damaged ones.
func (v *video) decode(ctx context.Context, r run, keep func(media.Shot)) ([]time.Duration, error) {
	p := &pass{video: v, run: r, keep: keep, label: cpuLabel}
	if device, release, reason := v.nvdec.acquire(v.codec.CodecID()); device != nil {
		hardware := &pass{video: v, run: r, keep: keep, device: device, label: fallbackLabel("NVDEC refused this stream")}
		err := hardware.decode(ctx)
		release()
		if err == nil && len(hardware.damaged()) == 0 {
			return nil, nil
		}
		p.label = fallbackLabel("NVDEC failed on this stream")
	} else if reason != "" {
		p.label = fallbackLabel(reason)
	}
	if err := p.decode(ctx); err != nil {
		return nil, err
	}
	return p.damaged(), nil
}

// trial decodes packets from a keyframe on, and returns those that gave frames, in the order shown.
func (v *video) trial(packets []packet) ([]int, error) {
	p := &pass{video: v, run: run{packets: packets}}
	for i := range packets {
		p.targets = append(p.targets, i)
	}
	err := p.decode(v.ctx)
	return p.order, err
}

// pass is one attempt at a run. It has a decoder of its own, so no state can carry over from
// other runs or files.
type pass struct {
	*video
	run
	keep   func(media.Shot)
	device *astiav.HardwareDeviceContext // nil on the CPU
	label  string                        // for frames that the CPU decodes

	glance   func(time.Duration, *astiav.Frame) error // if set, it gets the targets unconverted, in place of keep
	settings []string                                 // further options of the decoder

	decoder   *astiav.CodecContext
	frame     *astiav.Frame
	converter converter

	order  []int  // the packets from the anchor on that gave frames, in the order shown
	faulty []bool // by packet
	spent  media.Work
}

func (p *pass) decode(ctx context.Context) error {
	defer func() { p.account(p.spent) }()
	start := time.Now()
	feed, err := p.openFeed(p.run)
	if err != nil {
		return err
	}
	defer feed.close()
	p.spent.Seek = time.Since(start)

	p.frame, p.converter, p.faulty = astiav.AllocFrame(), newConverter(), make([]bool, len(p.packets))
	defer p.frame.Free()
	defer p.converter.free()
	if err := p.openDecoder(feed.extradata); err != nil {
		return fmt.Errorf("cannot start the %s decoder: %w", p.codec.CodecID(), err)
	}
	defer p.decoder.Free()

	skipper := newSkipper(p)
	for i := range p.packets {
		packet, err := feed.packet(i)
		if errors.Is(err, io.EOF) {
			p.faulty[i] = true
			break
		} else if err != nil {
			return err
		}
		p.faulty[i] = p.packets[i].corrupt
		// The timestamp comes out with the frame, so the packet's index there names the frame.
		packet.SetPts(int64(i))
		packet.SetFlags(packet.Flags().Del(astiav.PacketFlagDiscard))
		if skipper.skipsWhole(packet, i) {
			continue
		}
		if err := p.send(ctx, packet, i); err != nil {
			return err
		}
	}
	// Draining releases the frames held back for reordering, with no need to decode any more.
	return p.send(ctx, nil, len(p.packets)-1)
}

func (p *pass) openDecoder(extradata []byte) (err error) {
	defer p.decoding(time.Now())
	codec := astiav.FindDecoder(p.codec.CodecID())
	if p.device != nil {
		codec = nvdecCodec(p.codec.CodecID())
	}
	// One thread each: runs in parallel waste less than threads within a run.
	settings := []string{"threads", "1", "max_pixels", strconv.Itoa(media.MaxPixels)}
	switch p.codec.CodecID() {
	case astiav.CodecIDH264:
		// Otherwise it guesses how far frames are reordered, and drops one where it guessed wrong.
		settings = append(settings, "strict", "strict")
	case astiav.CodecIDHevc:
		// Otherwise it passes over damage in silence.
		settings = append(settings, "err_detect", "explode")
	}
	dictionary := options(append(settings, p.settings...)...)
	defer dictionary.Free()

	p.decoder = astiav.AllocCodecContext(codec)
	err = p.codec.ToCodecContext(p.decoder)
	if err == nil && extradata != nil {
		err = p.decoder.SetExtraData(extradata)
	}
	if p.device != nil {
		p.decoder.SetHardwareDeviceContext(p.device)
	}
	if err == nil {
		err = p.decoder.Open(codec, dictionary)
	}
	if err != nil {
		p.decoder.Free()
	}
	return err
}

func (p *pass) isTarget(i int) bool {
	_, found := slices.BinarySearch(p.targets, i)
	return found
}

func (p *pass) decoding(start time.Time) { p.spent.Decode += time.Since(start) }

// send decodes packet i, and takes all the frames that are then ready.
func (p *pass) send(ctx context.Context, packet *astiav.Packet, i int) error {
	p.pulse()
	start := time.Now()
	if p.decoder.SendPacket(packet) != nil {
		p.faulty[i] = true
	}
	for failures := 0; failures < lookahead && ctx.Err() == nil; start = time.Now() {
		err := p.decoder.ReceiveFrame(p.frame)
		p.decoding(start)
		if errors.Is(err, astiav.ErrEagain) || errors.Is(err, astiav.ErrEof) {
			break
		} else if err != nil {
			p.faulty[i] = true
			failures++
		} else if err := p.take(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// take accounts for the frame just decoded, and passes it on if it is a target.
func (p *pass) take() error {
	p.spent.Decoded++
	i := int(p.frame.Pts())
	if i < 0 || i >= len(p.packets) {
		return nil
	}
	if p.faulty[i] = p.faulty[i] || frameDamaged(p.frame); i < p.anchor {
		return nil
	}
	p.order = append(p.order, i)
	if p.counted {
		i = p.anchor + len(p.order) - 1
	}
	if p.glance != nil && p.isTarget(i) {
		return p.glance(p.packets[i].at, p.frame)
	}
	if p.keep == nil || !p.isTarget(i) {
		return nil
	}
	start := time.Now()
	shot := media.Shot{Time: p.packets[i].at, Decoder: p.label}
	if p.frame.PixelFormat() == astiav.PixelFormatCuda {
		shot.Decoder = nvdecLabel
	}
	stored, err := p.converter.picture(p.frame, softwareFormat(p.decoder))
	if err != nil {
		return fmt.Errorf("cannot convert the frame at %v to RGB: %w", shot.Time, err)
	}
	shot.Picture, shot.Display = p.orientation.apply(stored), p.displaySize(stored.Size, p.frame.SampleAspectRatio())
	p.spent.Convert += time.Since(start)
	if err := shot.Display.Validate(); err != nil {
		return err
	}
	p.keep(shot)
	return nil
}

// damaged returns the targets that gave no frame, or may depend on a faulty one.
func (p *pass) damaged() (times []time.Duration) {
	appeared := make([]bool, len(p.packets))
	for _, i := range p.order {
		appeared[i] = true
	}
	// Where frames are counted, one lost frame would misname all that follow.
	tainted := p.counted && (slices.Contains(appeared[p.anchor:], false) || slices.Contains(p.faulty[p.anchor:], true))
	// There, an open group's first frames are in the run too, and depend on the run-up.
	firstSafe := 0
	if p.counted && slices.Contains(p.faulty[:p.anchor], true) {
		firstSafe = p.anchor + slices.Index(p.order, p.anchor)
	}
	for i := p.anchor; i < len(p.packets); i++ {
		// Frames shown before the keyframe lack their references here, and nothing later needs them.
		leading := p.packets[i].at < p.packets[p.anchor].at
		tainted = tainted || p.faulty[i] && !leading
		if p.isTarget(i) && (tainted || p.faulty[i] || !appeared[i] || i < firstSafe) {
			times = append(times, p.packets[i].at)
		}
	}
	return times
}
