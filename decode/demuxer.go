package decode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/asticode/go-astiav"

	"framewise/media"
)

// containers are the formats that hold their own data. Playlists and scripts, which name other
// files or addresses, are left out. The audio formats are here so that their error is the right one.
const containers = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,rm,dv,ivf,gif,apng,yuv4mpegpipe," +
	"h264,hevc,m4v,mpegvideo,obu,wav,mp3,flac,aac"

// source is a file, and the caller on whose behalf it is read.
type source struct {
	ctx   context.Context
	path  string
	pulse func()
	// declaresSize is false of a file written to a pipe, which also has no index.
	declaresSize bool
}

// demuxer reads the packets of a file's chosen video stream.
type demuxer struct {
	source
	format *astiav.FormatContext
	stream *astiav.Stream
	origin time.Duration // the container's start, on the stream's clock

	codec         astiav.CodecID
	nalLengthSize int // see hevcLengthSize

	complained *atomic.Bool   // see complaints
	current    *astiav.Packet // the packet last read
	extradata  []byte         // the codec headers in force there, if they are not the stream's first
}

func options(pairs ...string) *astiav.Dictionary {
	dictionary := astiav.NewDictionary()
	for pair := range slices.Chunk(pairs, 2) {
		_ = dictionary.Set(pair[0], pair[1], 0) // fails only without memory
	}
	return dictionary
}

func newDemuxer(from source) *demuxer {
	return &demuxer{source: from, format: astiav.AllocFormatContext(), current: astiav.AllocPacket(), complained: new(atomic.Bool)}
}

// readHeader opens the file, which should be of the kind named.
func (d *demuxer) readHeader(kind string) error {
	// With sortdts, AVI is read by its index, so that frames lost to damage do not shift the later times.
	settings := options("protocol_whitelist", "file", "format_whitelist", containers, "fflags", "+sortdts")
	defer settings.Free()
	if err := d.format.OpenInput("file:"+d.path, nil, settings); err != nil {
		return fmt.Errorf("not a %s file, or cut off before its index (%w)", kind, err)
	}
	d.pulse()
	for _, stream := range d.format.Streams() {
		// Finding out more means decoding a frame, so a size that the header gives is checked first.
		if size := storedSize(stream); isVideo(stream) && size.Width*size.Height > media.MaxPixels {
			return size.Validate()
		}
	}
	return nil
}

func openDemuxer(from source) (_ *demuxer, err error) {
	d := newDemuxer(from)
	defer func() {
		if err != nil {
			d.close()
		}
	}()
	if err := d.readHeader("video"); err != nil {
		return nil, err
	}
	if err := d.format.FindStreamInfo(nil); err != nil {
		return nil, fmt.Errorf("cannot read its streams: %w", err)
	}
	if d.stream = chooseStream(d.format.Streams()); d.stream == nil {
		return nil, errors.New("it has no video stream")
	}
	if d.is("matroska") {
		complaints.Store(d.format, d.complained)
	}
	d.origin = containerStart(d.format)
	d.codec = d.stream.CodecParameters().CodecID()
	d.nalLengthSize = hevcLengthSize(d.stream.CodecParameters().ExtraData())
	for _, stream := range d.format.Streams() {
		if stream.Index() != d.stream.Index() {
			stream.SetDiscard(astiav.DiscardAll)
		}
	}
	return d, nil
}

func (d *demuxer) close() {
	complaints.Delete(d.format)
	d.current.Free()
	d.format.CloseInput()
}

func isVideo(s *astiav.Stream) bool {
	return s.CodecParameters().MediaType() == astiav.MediaTypeVideo && !s.DispositionFlags().Has(astiav.DispositionFlagAttachedPic)
}

func storedSize(s *astiav.Stream) media.Size {
	return media.Size{Width: s.CodecParameters().Width(), Height: s.CodecParameters().Height()}
}

// chooseStream prefers a stream marked as the default, then the largest, then the first.
func chooseStream(streams []*astiav.Stream) (best *astiav.Stream) {
	merit := func(s *astiav.Stream) int {
		area := storedSize(s).Width * storedSize(s).Height
		if area > 0 && s.DispositionFlags().Has(astiav.DispositionFlagDefault) {
			return area + media.MaxPixels
		}
		return area
	}
	for _, stream := range streams {
		if isVideo(stream) && (best == nil || merit(stream) > merit(best)) {
			best = stream
		}
	}
	return best
}

var nanoseconds = astiav.NewRational(1, int(time.Second))

func duration(ticks int64, s *astiav.Stream) time.Duration {
	return time.Duration(astiav.RescaleQ(ticks, s.TimeBase(), nanoseconds))
}

func containerStart(format *astiav.FormatContext) time.Duration {
	if format.StartTime() == astiav.NoPtsValue {
		return 0
	}
	start := time.Duration(format.StartTime()) * time.Microsecond
	// That is rounded. The stream that it came from knows it exactly.
	for _, stream := range format.Streams() {
		if exact := duration(stream.StartTime(), stream); (exact - start).Abs() < time.Microsecond {
			return exact
		}
	}
	return start
}

// ticks converts a time from the container's start to the stream's clock.
func (d *demuxer) ticks(t time.Duration) int64 {
	return astiav.RescaleQ(int64(t+d.origin), nanoseconds, d.stream.TimeBase())
}

func (d *demuxer) is(container string) bool {
	return strings.HasPrefix(d.format.InputFormat().Name(), container+",")
}

// seeksByTime says whether the container can find a keyframe by its time. In others, only a pass
// over the whole file tells where things are.
func (d *demuxer) seeksByTime() bool { return d.is("mov") || d.is("matroska") && d.declaresSize }

// isBroadcast is true of MPEG transport and program streams, whose clock can jump.
func (d *demuxer) isBroadcast() bool {
	return strings.HasPrefix(d.format.InputFormat().Name(), "mpeg") && d.format.InputFormat().Flags().Has(astiav.IOFormatFlagTsDiscont)
}

// read moves to the next packet and describes it. It returns io.EOF after the last.
func (d *demuxer) read() (packet, error) {
	d.complained.Store(false)
	for d.ctx.Err() == nil {
		d.pulse()
		d.current.Unref()
		switch err := d.format.ReadFrame(d.current); {
		case errors.Is(err, astiav.ErrEof):
			return packet{}, io.EOF
		case errors.Is(err, astiav.ErrEagain): // it found its way again after damage
		case err != nil:
			return packet{}, fmt.Errorf("cannot read on: %w", err)
		case d.current.StreamIndex() == d.stream.Index() && d.current.Size() > 0:
			if headers := newExtradata(d.current); len(headers) > 0 {
				d.extradata = headers
			}
			return d.describe(), nil
		}
	}
	return packet{}, d.ctx.Err()
}

// nextKeyframe reads on to a keyframe.
func (d *demuxer) nextKeyframe() (packet, error) {
	for {
		if p, err := d.read(); err != nil || p.key {
			return p, err
		}
	}
}

// seekNear moves to some keyframe near t, most often the last one before it. Callers check where.
func (d *demuxer) seekNear(t time.Duration) (packet, error) {
	if d.format.SeekFrame(d.stream.Index(), d.ticks(t), astiav.NewSeekFlags(astiav.SeekFlagBackward)) != nil {
		return packet{}, io.EOF
	}
	return d.nextKeyframe()
}

// seekTo makes a keyframe that was read before the current packet again.
func (d *demuxer) seekTo(key packet) error {
	for _, margin := range []int64{0, 1, 16} {
		p, err := packet{}, io.EOF
		if d.isBroadcast() || key.stamp == noTime {
			// The parser needs a run-up to find the borders between frames.
			pos := max(0, key.pos-(1+margin)<<16)
			if d.format.SeekFrame(-1, pos, astiav.NewSeekFlags(astiav.SeekFlagByte)) == nil {
				p, err = d.read()
			}
		} else {
			p, err = d.seekNear(key.stamp - time.Duration(margin)*time.Second)
		}
		if err = d.readOnTo(key, p, err); !errors.Is(err, io.EOF) {
			return err
		}
	}
	fresh, err := openDemuxer(d.source)
	if err != nil {
		return err
	}
	d.close()
	*d = *fresh
	p, err := d.read()
	if err = d.readOnTo(key, p, err); errors.Is(err, io.EOF) {
		return errors.New("the file changed while it was being read")
	}
	return err
}

// readOnTo goes on from the result of a read until it meets key. It returns io.EOF once it is past.
func (d *demuxer) readOnTo(key, p packet, err error) error {
	byTime := d.seeksByTime() // an edit list can show the same bytes twice
	for ; err == nil; p, err = d.read() {
		if p.pos == key.pos && p.size == key.size && (!byTime || p.stamp == key.stamp) {
			return nil
		}
		if p.key && (byTime && p.stamp > key.stamp || !byTime && p.pos > key.pos) {
			return io.EOF
		}
	}
	return err
}
