// Package ort runs graphs in ONNX Runtime, on the CPU or on a CUDA device, and reads GPU counters.
package ort

/*
#cgo CFLAGS: -I${SRCDIR}/../../.deps/include
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include "onnxruntime_c_api.h"

// onnxruntime_go keeps its table of functions to itself; this one reaches the calls that it does not wrap.
static const OrtApi *api;

static void open_api(const char *library) {
	const OrtApiBase *(*base)(void) = dlsym(dlopen(library, RTLD_LAZY), "OrtGetApiBase");
	api = base()->GetApi(ORT_API_VERSION);
}

static char *message(OrtStatus *status) {
	if (!status) return NULL;
	char *text = strdup(api->GetErrorMessage(status));
	api->ReleaseStatus(status);
	return text;
}

static char *wrap(void *place, uintptr_t data, size_t size, int64_t *shape, size_t rank, int type, void **value) {
	return message(api->CreateTensorWithDataAsOrtValue(place, (void *)data, size, shape, rank, type, (OrtValue **)value));
}

static void unwrap(void *value) { api->ReleaseValue(value); }

static char *embed(void *options, const char *name, char *data, size_t size) {
	return message(api->AddExternalInitializersFromFilesInMemory(options, &name, &data, &size, 1));
}

// cuda_version calls a function that reports a version of CUDA. It gives 0 if there is none.
static int cuda_version(const char *function) {
	int version = 0, (*f)(int *) = dlsym(RTLD_DEFAULT, function);
	return f && f(&version) == 0 ? version : 0;
}

static size_t cudnn_version(void) {
	size_t (*f)(void) = dlsym(RTLD_DEFAULT, "cudnnGetVersion");
	return f ? f() : 0;
}

static struct sigaction handlers[NSIG];
static void save_handlers(void) { for (int s = 1; s < NSIG; s++) sigaction(s, NULL, &handlers[s]); }
static void restore_handlers(void) { for (int s = 1; s < NSIG; s++) sigaction(s, &handlers[s], NULL); }
*/
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	onnx "github.com/yalue/onnxruntime_go"
)

// The program's run path says where this is.
const libraryName = "libonnxruntime.so"

var loadLibrary = sync.OnceValue(func() error {
	onnx.SetSharedLibraryPath(libraryName)
	// Failures come back as errors; the log would only repeat them.
	if err := onnx.InitializeEnvironment(onnx.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("loading ONNX Runtime: %w", err)
	}
	name := C.CString(libraryName)
	defer C.free(unsafe.Pointer(name))
	C.open_api(name)
	return onnx.DisableTelemetry()
})

// Version returns ONNX Runtime's version.
func Version() (string, error) {
	if err := loadLibrary(); err != nil {
		return "", err
	}
	return onnx.GetVersion(), nil
}

// CUDAVersion names the CUDA runtime, cuDNN and the newest CUDA that the driver runs. It is empty
// if there is no runtime.
func CUDAVersion() string {
	if openLibrary("libcudart.so.13") != nil {
		return ""
	}
	_, _ = openLibrary("libcuda.so.1"), openLibrary("libcudnn.so.9") // what is absent has no version
	version := func(function, absent string) string {
		name := C.CString(function)
		defer C.free(unsafe.Pointer(name))
		if v := C.cuda_version(name); v != 0 {
			return fmt.Sprintf("%d.%d", v/1000, v%1000/10)
		}
		return absent
	}
	cudnn := "none"
	if v := C.cudnn_version(); v != 0 {
		cudnn = fmt.Sprintf("%d.%d.%d", v/10000, v%10000/100, v%100)
	}
	return fmt.Sprintf("%s (cuDNN: %s; driver's CUDA: %s)", version("cudaRuntimeGetVersion", "13"), cudnn, version("cuDriverGetVersion", "none"))
}

func failure(message *C.char) error {
	if message == nil {
		return nil
	}
	defer C.free(unsafe.Pointer(message))
	return errors.New(C.GoString(message))
}

// handle returns the one C pointer that an onnxruntime_go object consists of. A test holds the
// module to that layout.
func handle[T onnx.SessionOptions | onnx.MemoryInfo | onnx.ValueInternalData](object *T) *unsafe.Pointer {
	return (*unsafe.Pointer)(unsafe.Pointer(object))
}

// value lets onnxruntime_go pass a tensor over memory of ours, which may be on a GPU.
type value struct {
	onnx.Value
	internals onnx.ValueInternalData
}

func (v *value) GetInternals() *onnx.ValueInternalData { return &v.internals }

func (v *value) Destroy() error {
	C.unwrap(*handle(&v.internals))
	return nil
}

func newValue(t Tensor, place *onnx.MemoryInfo) (*value, error) {
	shape := make([]C.int64_t, len(t.Shape))
	for i, d := range t.Shape {
		shape[i] = C.int64_t(d)
	}
	var created unsafe.Pointer
	err := failure(C.wrap(*handle(place), C.uintptr_t(t.address), C.size_t(t.size), &shape[0], C.size_t(len(shape)), C.int(t.Type), &created))
	v := new(value)
	*handle(&v.internals) = created
	return v, err
}

// embedWeight offers data, which is not in Go's heap, as a file that a graph names.
func embedWeight(options *onnx.SessionOptions, file string, data []byte) error {
	name := C.CString(file)
	defer C.free(unsafe.Pointer(name))
	return failure(C.embed(*handle(options), name, (*C.char)(unsafe.Pointer(&data[0])), C.size_t(len(data))))
}

var signalHandlers sync.Mutex

// keepingSignalHandlers runs f, then undoes the CUDA provider's replacement of Go's handlers.
func keepingSignalHandlers(f func() error) error {
	signalHandlers.Lock()
	defer signalHandlers.Unlock()
	C.save_handlers()
	defer C.restore_handlers()
	return f()
}
