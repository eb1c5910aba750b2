package viewer

import (
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Server serves a viewer on loopback, to those who know its token. The token is
// the first step of every path: a cookie would be sent to other ports too.
type Server struct {
	viewer       *Viewer
	listener     net.Listener
	token        string
	page, policy string
}

// Listen opens a port, or any free one for 0. The caller must call Serve.
func (v *Viewer) Listen(port int) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with --port, or leave that out for any free one", err)
	}
	s := &Server{viewer: v, listener: listener, token: rand.Text()}
	s.page, s.policy = page("")
	return s, nil
}

// Port returns the port that is open.
func (s *Server) Port() int { return s.listener.Addr().(*net.TCPAddr).Port }

// URL returns the page's address, token included.
func (s *Server) URL() string { return fmt.Sprintf("http://%s/%s/", s.listener.Addr(), s.token) }

// Serve answers requests until ctx ends, and then returns nil.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute,
		MaxHeaderBytes: 64 << 10}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ServeHTTP gives the page and the answers to its questions. No path names a file.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", s.policy+"; frame-ancestors 'none'")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	token, rest, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	name, isQuestion := strings.CutPrefix(rest, "api/")
	switch {
	case !isLoopback(r.Host):
		http.Error(w, "This server answers only as localhost or 127.0.0.1. Forward its port with ssh.",
			http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		http.Error(w, "Open the whole address that hpcimb view printed. It changes each time that the command starts.",
			http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "This server is only read.", http.StatusMethodNotAllowed)
	case !slash:
		http.Redirect(w, r, "/"+s.token+"/", http.StatusFound)
	case rest == "":
		send(w, r, "text/html; charset=utf-8", []byte(s.page))
	case isQuestion:
		s.answer(w, r, name)
	default:
		http.NotFound(w, r)
	}
}

// isLoopback refuses other names, which a web site could point at this machine.
// Any port will do, since ssh may forward from another.
func isLoopback(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	return name == "localhost" || name == "127.0.0.1" || name == "::1"
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, name string) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		http.Error(w, textfmt.Text(err.Error()), http.StatusBadRequest)
		return
	}
	body, err := encode(s.viewer.ask(r.Context(), name, values))
	if _, bad := errors.AsType[badQuestion](err); bad {
		http.Error(w, textfmt.Text(err.Error()), http.StatusBadRequest)
	} else if err != nil {
		http.Error(w, textfmt.Text(err.Error()), http.StatusInternalServerError)
	} else {
		send(w, r, "application/json", body)
	}
}

func isNothing(err error) bool {
	_, ok := errors.AsType[nothing](err)
	return ok
}

// encode turns the outcome of a question into one line of JSON.
func encode(answer any, err error) ([]byte, error) {
	if n, ok := errors.AsType[nothing](err); ok {
		answer = n
	} else if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

// send compresses what is large, since ssh may be slow. An error means that the browser has gone.
func send(w http.ResponseWriter, r *http.Request, contentType string, body []byte) {
	const large = 16 << 10
	w.Header().Set("Content-Type", contentType)
	if len(body) < large || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		_, _ = w.Write(body)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	_, _ = packer.Write(body)
	_ = packer.Close()
}
