package decode

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/asticode/go-astiav"

	"framewise/media"
)

// OpenAudio opens the sound of a video or audio file: the track marked as the default, or else the
// first. It and the track call pulse often while they work. Errors leave it to the caller to name the file.
func OpenAudio(ctx context.Context, path string, pulse func()) (media.Track, error) {
	if _, err := checkFile(path); err != nil {
		return nil, err
	}
	t := &track{demuxer: newDemuxer(source{ctx: ctx, path: path, pulse: pulse}), frame: astiav.AllocFrame(), lastStamp: noTime}
	if err := t.open(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *track) open() error {
	if err := t.readHeader("video or audio"); err != nil {
		return err
	}
	if t.is("matroska") {
		complaints.Store(t.format, t.complained)
	}
	if err := t.format.FindStreamInfo(nil); err != nil {
		return fmt.Errorf("cannot read its streams: %w", err)
	}
	t.origin = containerStart(t.format)
	if t.stream = chooseSound(t.format.Streams()); t.stream == nil {
		return media.ErrNoSound
	}
	if t.format.InputFormat().Flags().Has(astiav.IOFormatFlagTsDiscont) {
		if t.leader = chooseStream(t.format.Streams()); t.leader == nil {
			t.leader = t.stream
		}
	}
	for _, stream := range t.format.Streams() {
		if stream.Index() != t.stream.Index() && !t.leads(stream.Index()) {
			stream.SetDiscard(astiav.DiscardAll)
		}
	}
	if err := checkIndex(t.demuxer); err != nil {
		return err
	}
	if t.isPlain("wav") {
		if err := checkWave(t.path); err != nil {
			return err
		}
	}
	return t.openDecoder()
}

func chooseSound(streams []*astiav.Stream) *astiav.Stream {
	streams = slices.DeleteFunc(streams, func(s *astiav.Stream) bool { return s.CodecParameters().MediaType() != astiav.MediaTypeAudio })
	if len(streams) == 0 {
		return nil
	}
	return streams[max(0, slices.IndexFunc(streams, func(s *astiav.Stream) bool { return s.DispositionFlags().Has(astiav.DispositionFlagDefault) }))]
}

// isPlain is demuxer.is for the formats that have only one name.
func (t *track) isPlain(format string) bool { return t.format.InputFormat().Name() == format }

// checkWave refuses a WAV file that is shorter than its header says.
func checkWave(path string) error {
	const unknown = 0x7fff0000 // programs that write to a pipe put this or more
	file, err := os.Open(path)
	if err != nil {
		return withoutPath(err)
	}
	defer file.Close()
	var header struct{ Tag, Size uint32 }
	if err := binary.Read(file, binary.LittleEndian, &header); err != nil || header.Size >= unknown {
		return withoutPath(err)
	}
	info, err := file.Stat()
	if err != nil {
		return withoutPath(err)
	}
	return cutOff(info.Size(), int64(header.Size))
}

func (t *track) openDecoder() error {
	parameters := t.stream.CodecParameters()
	codec := astiav.FindDecoder(parameters.CodecID())
	if codec == nil {
		return fmt.Errorf("FFmpeg has no decoder for its audio codec, %s", parameters.CodecID())
	}
	t.decoder = astiav.AllocCodecContext(codec)
	if err := parameters.ToCodecContext(t.decoder); err != nil {
		return err
	}
	setPacketTimeBase(t.decoder, t.stream) // so that a frame's time allows for the samples trimmed from it
	if parameters.CodecID() == astiav.CodecIDFlac {
		t.decoder.SetErrorRecognitionFlags(astiav.NewErrorRecognitionFlags(astiav.ErrorRecognitionFlagCRCCheck, astiav.ErrorRecognitionFlagExplode))
	}
	if err := t.decoder.Open(codec, nil); err != nil {
		return fmt.Errorf("cannot start the %s decoder: %w", parameters.CodecID(), err)
	}
	return nil
}
