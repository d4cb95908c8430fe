package decode

// This file reaches the few parts of FFmpeg that go-astiav does not wrap.

/*
#cgo pkg-config: libavformat libavcodec libswscale libavutil
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswscale/swscale.h>

// These are bit fields, which cgo cannot read.
static int entry_size(const AVIndexEntry *e) { return e->size; }
static int entry_hidden(const AVIndexEntry *e) { return e->flags & AVINDEX_DISCARD_FRAME; }

// This loop is in C because an index can have millions of entries.
static int64_t indexed_bytes(AVStream *s) {
	int64_t end = 0;
	const AVIndexEntry *e;
	for (int i = 0; (e = avformat_index_get_entry(s, i)); i++)
		end = FFMAX(end, e->pos + e->size);
	return end;
}
*/
import "C"

import (
	"unsafe"

	"github.com/asticode/go-astiav"
)

// Version names the FFmpeg release in use.
func Version() string { return C.GoString(C.av_version_info()) }

// Streams and packets have no UnsafePointer. Each is a struct that holds just the C pointer.
func cStream(s *astiav.Stream) *C.AVStream { return *(**C.AVStream)(unsafe.Pointer(s)) }
func cPacket(p *astiav.Packet) *C.AVPacket { return *(**C.AVPacket)(unsafe.Pointer(p)) }
func cFrame(f *astiav.Frame) *C.AVFrame    { return (*C.AVFrame)(f.UnsafePointer()) }
func cCodec(c *astiav.CodecContext) *C.AVCodecContext {
	return (*C.AVCodecContext)(c.UnsafePointer())
}

func status(code C.int) error {
	if code < 0 {
		return astiav.Error(code)
	}
	return nil
}

func view(data *C.uint8_t, size int) []byte { return unsafe.Slice((*byte)(data), size) }

// indexEntry is what the container's own index says of a packet. In MP4 the timestamp is that of
// decoding, not of presentation.
type indexEntry struct {
	pos, timestamp int64
	size           int
	hidden         bool
}

func indexLen(s *astiav.Stream) int { return int(C.avformat_index_get_entries_count(cStream(s))) }

func indexAt(s *astiav.Stream, i int) indexEntry {
	e := C.avformat_index_get_entry(cStream(s), C.int(i))
	return indexEntry{int64(e.pos), int64(e.timestamp), int(C.entry_size(e)), C.entry_hidden(e) != 0}
}

// indexedBytes returns how large the file must be, to hold all that the index lists.
func indexedBytes(s *astiav.Stream) int64 { return int64(C.indexed_bytes(cStream(s))) }

// indexedKeyframe returns the entry of the last keyframe up to timestamp, or -1.
func indexedKeyframe(s *astiav.Stream, timestamp int64) int {
	return int(C.av_index_search_timestamp(cStream(s), C.int64_t(timestamp), C.AVSEEK_FLAG_BACKWARD))
}

// mayReorder says whether the stream's headers allow frames to be shown out of their stored order.
func mayReorder(s *astiav.Stream) bool { return cStream(s).codecpar.video_delay > 0 }

func interlaced(s *astiav.Stream) bool {
	return cStream(s).codecpar.field_order > C.AV_FIELD_PROGRESSIVE
}

// payload is valid until the packet is next used.
func payload(p *astiav.Packet) []byte { return view(cPacket(p).data, p.Size()) }

// newExtradata returns the codec headers that take effect at this packet, if it brings any.
func newExtradata(p *astiav.Packet) []byte {
	var size C.size_t
	data := C.av_packet_get_side_data(cPacket(p), C.AV_PKT_DATA_NEW_EXTRADATA, &size)
	return C.GoBytes(unsafe.Pointer(data), C.int(size))
}

// skipUnreferenced makes the decoder pass over the next frames if no other frame refers to them.
func skipUnreferenced(c *astiav.CodecContext, skip bool) {
	cCodec(c).skip_frame = C.AVDISCARD_DEFAULT
	if skip {
		cCodec(c).skip_frame = C.AVDISCARD_NONREF
	}
}

// softwareFormat is the pixel format that the decoder would give without hardware.
func softwareFormat(c *astiav.CodecContext) astiav.PixelFormat {
	return astiav.PixelFormat(cCodec(c).sw_pix_fmt)
}

func frameDamaged(f *astiav.Frame) bool {
	return cFrame(f).decode_error_flags != 0 || cFrame(f).flags&C.AV_FRAME_FLAG_CORRUPT != 0
}

func streamOrientation(s *astiav.Stream) orientation {
	p := cStream(s).codecpar
	if side := C.av_packet_side_data_get(p.coded_side_data, p.nb_coded_side_data, C.AV_PKT_DATA_DISPLAYMATRIX); side != nil {
		return orientationOf(view(side.data, int(side.size)))
	}
	return orientation{}
}

// download copies a frame from the GPU, with its tags.
func download(to, from *astiav.Frame) error {
	if err := from.TransferHardwareData(to); err != nil {
		return err
	}
	if err := status(C.av_frame_copy_props(cFrame(to), cFrame(from))); err != nil {
		return err
	}
	return status(C.av_frame_apply_cropping(cFrame(to), C.AV_FRAME_CROP_UNALIGNED))
}

// scaler changes pixel formats as the ffmpeg command does, by each frame's own size and colour tags.
type scaler struct{ c *C.SwsContext }

func newScaler() scaler { return scaler{C.sws_alloc_context()} }
func (s scaler) free()  { C.sws_freeContext(s.c) }

// newPointScaler reads only one pixel for each that it writes.
func newPointScaler() scaler {
	s := newScaler()
	s.c.flags = C.SWS_POINT
	return s
}

func (s scaler) convert(to, from *astiav.Frame, format astiav.PixelFormat) error {
	return s.scale(to, from, format, from.Width(), from.Height())
}

// scale fills the empty frame to. It clears the tags of from that must play no part.
func (s scaler) scale(to, from *astiav.Frame, format astiav.PixelFormat, width, height int) error {
	dst, src := cFrame(to), cFrame(from)
	src.flags &^= C.AV_FRAME_FLAG_INTERLACED
	src.color_primaries, src.color_trc = C.AVCOL_PRI_UNSPECIFIED, C.AVCOL_TRC_UNSPECIFIED
	src.chroma_location = C.AVCHROMA_LOC_UNSPECIFIED
	if C.sws_test_colorspace(src.colorspace, 0) == 0 {
		src.colorspace = C.AVCOL_SPC_UNSPECIFIED
	}
	dst.width, dst.height, dst.format = C.int(width), C.int(height), C.int(format)
	dst.colorspace, dst.color_range = src.colorspace, src.color_range
	return status(C.sws_scale_frame(s.c, dst, src))
}
