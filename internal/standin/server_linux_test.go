package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// listening is a test that keeps its errors, and goes on.
type listening struct {
	testing.TB
	errors chan string
}

func (l listening) Errorf(format string, args ...any) { l.errors <- fmt.Sprintf(format, args...) }

func TestAServerReportsWhatWasNotDeclaredAndWhatWasNotSent(t *testing.T) {
	test := listening{t, make(chan string, 10)}
	s := NewServer(test)
	s.Handle("POST /used", func(http.ResponseWriter, *http.Request) {}, "sent", "spare")
	s.Handle("GET /unused", nil)
	for _, path := range []string{"/used?query=1", "/other"} {
		reply, err := http.Post(s.URL+path, "application/json", strings.NewReader(`{"sent":1,"field":2}`))
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
	}
	close(test.errors)
	for _, want := range []string{`no parameter "field"`, `no parameter "query"`, "no route for POST /other"} {
		if got := <-test.errors; !strings.Contains(got, want) {
			t.Errorf("got the error %q, want %q", got, want)
		}
	}
	if want := []string{"GET /unused", "POST /used spare"}; !slices.Equal(s.Unused(), want) {
		t.Errorf("the unused are %q, want %q", s.Unused(), want)
	}
}
