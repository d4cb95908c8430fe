package decode

/*
#cgo pkg-config: libswresample
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libswresample/swresample.h>

static int open_mono(SwrContext **s, const AVFrame *from, int rate) {
	AVChannelLayout mono = AV_CHANNEL_LAYOUT_MONO;
	int err = swr_alloc_set_opts2(s, &mono, AV_SAMPLE_FMT_FLT, rate, &from->ch_layout, from->format, from->sample_rate, 0, NULL);
	if (err < 0) return err;
	// Without this, channels mixed into floats are louder than their mean.
	av_opt_set_double(*s, "rematrix_maxval", 1, 0);
	return swr_init(*s);
}

static int convert(SwrContext *s, float *to, int room, const AVFrame *from) {
	return swr_convert(s, (uint8_t **)&to, room, from ? (const uint8_t **)from->extended_data : NULL, from ? from->nb_samples : 0);
}
*/
import "C"

import (
	"slices"
	"unsafe"

	"github.com/asticode/go-astiav"

	"framewise/media"
)

// soundFormat is what a resampler is made for.
type soundFormat struct {
	rate, channels int
	layout         [8]byte
	sample         astiav.SampleFormat
}

// resampler makes mono samples at media.SampleRate from frames of any format. Its zero value is ready.
type resampler struct {
	c    *C.SwrContext
	from soundFormat
}

// append adds what a frame yields to samples. A few are held back, until the next frame or drain.
func (r *resampler) append(samples []float32, frame *astiav.Frame) ([]float32, error) {
	raw := cFrame(frame)
	from := soundFormat{frame.SampleRate(), int(raw.ch_layout.nb_channels), raw.ch_layout.u, frame.SampleFormat()}
	if r.c == nil || from != r.from {
		samples = r.drain(samples)
		var c *C.SwrContext
		err := status(C.open_mono(&c, raw, media.SampleRate))
		if r.c, r.from = c, from; err != nil {
			return samples, err
		}
	}
	return r.convert(samples, raw, raw.nb_samples)
}

func (r *resampler) convert(samples []float32, frame *C.AVFrame, count C.int) ([]float32, error) {
	room, end := max(C.swr_get_out_samples(r.c, count), 1), len(samples)
	samples = slices.Grow(samples, int(room))
	made := C.convert(r.c, (*C.float)(&samples[:end+1][end]), room, frame)
	return samples[:end+max(int(made), 0)], status(made)
}

// held is the number of samples held back.
func (r *resampler) held() int {
	if r.c == nil {
		return 0
	}
	return int(C.swr_get_delay(r.c, media.SampleRate))
}

// drain adds the samples held back, and frees the resampler.
func (r *resampler) drain(samples []float32) []float32 {
	if c := r.c; c != nil {
		samples, _ = r.convert(samples, nil, 0) // fails only if it never opened
		C.swr_free(&c)
		r.c = nil
	}
	return samples
}

// guessesDuration says whether a file's duration was worked out from its bit rate, for want of a header.
func guessesDuration(format *astiav.FormatContext) bool {
	return (*(**C.AVFormatContext)(unsafe.Pointer(format))).duration_estimation_method == C.AVFMT_DURATION_FROM_BITRATE
}

func setPacketTimeBase(c *astiav.CodecContext, s *astiav.Stream) {
	cCodec(c).pkt_timebase = cStream(s).time_base
}
