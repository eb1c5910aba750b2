package viewer

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/store/excerpt"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

const hostile = `</script><img src=x onerror="document.title='run'">`

// memory is a Result without a file.
type memory struct{ data metrics.Data }

func (m memory) Data() (metrics.Data, error)  { return m.data, nil }
func (m memory) Rules() (*rules.Rules, error) { return rules.New() }
func (m memory) Report() (*blame.Report, error) {
	return m.Analyse(context.Background(), blame.Options{})
}
func (m memory) Analyse(ctx context.Context, o blame.Options) (*blame.Report, error) {
	return blame.Analyse(ctx, m.data, o)
}
func (m memory) Sources() (excerpt.Sources, error) {
	return excerpt.Sources{"a.c": {10: "void solve() {", 11: "\tspin(); // " + hostile}}, nil
}

func (m memory) CriticalPath() ([]blame.Leg, error) {
	report, err := m.Report()
	return report.CriticalPath, err
}

// example has 8 ranks, of which rank 3 is late in solve and then rank 5 in a function with a hostile name.
func example(t testing.TB, traced bool) *Viewer {
	var ranks []*testprofile.Rank
	for number := range 8 {
		rank := testprofile.NewRank(number)
		rank.Traced, rank.Program = traced, hostile
		line := rank.Named(0, append(testprofile.Frames("main;step"),
			cct.Frame{Kind: cct.Function, Name: "solve", Source: cct.Position{File: "a.c", Line: 10}},
			cct.Frame{Kind: cct.Statement, Name: "a.c:11", Source: cct.Position{File: "a.c", Line: 11}})...)
		thread, first, second := rank.Process(0), map[int]int{3: 60}[number], map[int]int{5: 30}[number]
		for range 10 {
			thread.In(40+first, line).Do(61-first, "main;step;waiting:collective")
		}
		for range 10 {
			thread.Do(20+second, "main;output;"+hostile).Do(31-second, "main;output;waiting:collective")
		}
		ranks = append(ranks, rank)
	}
	v, err := New(memory{testprofile.Merge(t, merge.Options{}, ranks...)}, Options{})
	require.NoError(t, err)
	return v
}

func serve(t *testing.T, v *Viewer) *Server {
	s, err := v.Listen(0)
	require.NoError(t, err)
	go func() { _ = s.Serve(t.Context()) }()
	return s
}

func get(s *Server, host, path string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, strings.Replace(path, "TOKEN", s.token, 1), nil), httptest.NewRecorder()
	r.Host = host
	s.ServeHTTP(w, r)
	return w
}

func TestServerAdmitsOnlyItsUser(t *testing.T) {
	s := serve(t, example(t, true))
	assert.Contains(t, s.URL(), "http://127.0.0.1:")
	for host, status := range map[string]int{"localhost:9": 200, "127.0.0.1": 200, "[::1]:80": 200,
		"localhost.example": 403, "": 403} {
		assert.Equal(t, status, get(s, host, "/TOKEN/").Code, host)
	}
	for path, status := range map[string]int{"/": 403, "/api/run": 403, "/TOKENx/api/run": 403, "/TOKEN": 302,
		"/TOKEN/../viewer.go": 404} {
		w := get(s, "localhost", path)
		assert.Equal(t, status, w.Code, path)
		assert.Equal(t, "no-referrer", w.Header().Get("Referrer-Policy"))
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
	}
}

func TestBadQuestionsAreRefused(t *testing.T) {
	s := serve(t, example(t, true))
	for _, question := range []string{"what", "rows", "rows?view=flat&limit=-1", "rows?view=flat&sort=x",
		"rows?view=flat&sel=t999", "series?metric=x", "source?sel=b1..", "flame?zoom=x", "verdict?range=0-1",
		"analyse?range=NaN-1", "analyse?range=9-10", "timeline?window=0_1_0_99", "timeline?window=1_0_0_1",
		"timeline?columns=99999", "timeline?sel=x1", "run?%zz"} {
		assert.Equal(t, http.StatusBadRequest, get(s, "localhost", "/TOKEN/api/"+question).Code, question)
	}
}

func FuzzQuestions(f *testing.F) {
	s := &Server{viewer: example(f, true), token: "token"}
	for _, seed := range []string{"view=flat&sel=f1&sort=-max", "view=bottom-up&sel=b3.2&metric=cpu",
		"view=file&sel=s&search=a", "window=0_1_2_3&columns=9&zoom=t2&sel=m1",
		"view=module&sel=t&metric=blocked&exact=1", "range=1-1.000002"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, parameters string) {
		values, _ := url.ParseQuery(parameters)
		for _, q := range questions() {
			w := get(s, "localhost", "/TOKEN/api/"+q.name+"?"+values.Encode())
			assert.Contains(t, []int{http.StatusOK, http.StatusBadRequest}, w.Code, "%s: %s", q.name, w.Body)
		}
	})
}

func TestDetailsOfTheTopFinding(t *testing.T) {
	s := serve(t, example(t, true))
	series := get(s, "localhost", "/TOKEN/api/series").Body.String()
	assert.Contains(t, series, `"values":[0.4,0.4,0.4,1,0.4,0.4,0.4,0.4]`)
	assert.Contains(t, series, "Far above the rest: rank 3.")
	assert.Regexp(t, `"hottest":true,"number":11,"share":1,[^}]*"value":0.475`,
		get(s, "localhost", "/TOKEN/api/source").Body.String())
}

func TestAKeptRasterMarksAsAFreshOneDoes(t *testing.T) {
	v := example(t, true)
	question := "/TOKEN/api/timeline?columns=97&sel=" + string(v.whole.orTopFinding(""))
	kept := serve(t, v)
	plain := get(kept, "localhost", "/TOKEN/api/timeline?columns=97").Body.String()
	first := v.lastRaster.Load()
	marked := get(kept, "localhost", question).Body.String()
	assert.Same(t, first, v.lastRaster.Load())
	assert.NotEqual(t, plain, marked)
	assert.Equal(t, get(serve(t, example(t, true)), "localhost", question).Body.String(), marked)
}

func TestAFullFileSaysWhatItLeftOut(t *testing.T) {
	const room = 6000
	var file bytes.Buffer
	leftOut, err := example(t, true).writeFile(context.Background(), &file, limits{bytes: room, rows: 3, values: 30})
	require.NoError(t, err)
	empty, _ := page("")
	assert.Less(t, file.Len()-len(empty), room*4/3)
	assert.Regexp(t, "The timeline.*smaller rows.*per-worker plots.*metrics", strings.Join(leftOut, " "))
}
