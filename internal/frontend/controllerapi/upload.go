package controllerapi

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/controller"
	"github.com/spillway-db/spillway/internal/fault"
)

const (
	maxDocumentBytes = 1 << 20 // A schema or a table config.

	// How many of each may be in progress. The rest wait their turn, with their bodies unread.
	maxDocuments = 2
	maxUploads   = 4

	maxFormFields = 16
)

// tooLarge is the error of a body that passes its limit.
type tooLarge struct{ error }

// body reads a request's body, and blames the client for its failures.
type body struct {
	io.Reader
	limit string
}

func (b body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	return n, b.blame(err)
}

func (b body) blame(err error) error {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge{fmt.Errorf("the request has more than %d bytes%s", large.Limit, b.limit)}
	}
	if err == nil || err == io.EOF || errors.Is(err, os.ErrDeadlineExceeded) { //nolint:errorlint // A wrapped EOF is a form that was cut short.
		return err
	}
	return fault.New(fault.Validation, "the request's body is malformed or was cut short: %v", err)
}

// content returns the one file of a multipart form, or else the whole body. It fails at its end if more follows.
func content(r *http.Request, maxBytes int64, limit string) (_ io.Reader, fileName string, _ error) {
	b := body{http.MaxBytesReader(nil, r.Body, maxBytes), limit}
	if r.ContentLength > maxBytes {
		return nil, "", b.blame(&http.MaxBytesError{Limit: maxBytes})
	}
	kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind != "multipart/form-data" {
		return b, "", nil
	}
	form := &form{Reader: multipart.NewReader(b.Reader, params["boundary"])}
	if b.Reader = form; form.advance() == nil {
		return b, form.file.FileName(), nil
	}
	if form.err == io.EOF { //nolint:errorlint // As above.
		return nil, "", fault.New(fault.Validation, "the form has no file; send it as the field named file")
	}
	return nil, "", b.blame(form.err)
}

// form reads as the file of a multipart form.
type form struct {
	*multipart.Reader
	file   *multipart.Part
	fields int
	err    error
}

// advance finds the next file: a part that has a file's name, or a name that Pinot's tools use.
func (f *form) advance() error {
	for f.err == nil {
		var part *multipart.Part
		switch part, f.err = f.NextPart(); {
		case f.err != nil:
		case part.FileName() != "" || part.FormName() == "file" || part.FormName() == "schema":
			f.file = part
			return nil
		case f.fields >= maxFormFields:
			f.err = fmt.Errorf("the form has more than %d fields", maxFormFields)
		}
		f.fields++
	}
	return f.err
}

func (f *form) Read(p []byte) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	n, err := f.file.Read(p)
	if err != io.EOF { //nolint:errorlint // As above.
		return n, err
	}
	if f.advance() == nil {
		f.err = errors.New("the form has more than one file; send each in a request of its own")
	}
	return n, f.err
}

// turn waits for one of tokens, and returns the function that gives it back.
func turn(r *http.Request, tokens chan struct{}) (release func(), _ error) {
	select {
	case tokens <- struct{}{}:
		return func() { <-tokens }, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func (a *routes) withDocument(h func(r *http.Request, user *auth.User, text []byte) (any, error)) handler {
	return func(r *http.Request, user *auth.User) (any, error) {
		release, err := turn(r, a.documents)
		if err != nil {
			return nil, err
		}
		defer release()
		document, _, err := content(r, maxDocumentBytes, ", the most for a schema or a table config")
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(document)
		if err != nil {
			return nil, err
		}
		return h(r, user, text)
	}
}

// parameters is URL.Query that drops nothing: that would skip a parameter with a raw semicolon, such as a delimiter.
func parameters(r *http.Request) (url.Values, error) {
	values, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return nil, fault.New(fault.Validation, "the URL's parameters are malformed: %v", err)
	}
	return values, nil
}

func (a *routes) ingest(r *http.Request, user *auth.User, run func(*controller.Ingestion, url.Values) error) (any, error) {
	query, err := parameters(r)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"tableNameWithType", "batchConfigMapStr"} {
		if query.Get(name) == "" {
			return nil, fault.New(fault.Validation, `%s is missing; the URL needs tableNameWithType=NAME_OFFLINE&batchConfigMapStr={"inputFormat":"csv"}`, name)
		}
	}
	release, err := turn(r, a.uploads)
	if err != nil {
		return nil, err
	}
	defer release()
	g, err := a.Controller.NewIngestion(user, query.Get("tableNameWithType"), query.Get("batchConfigMapStr"))
	if err != nil {
		return nil, err
	}
	if err := run(g, query); err != nil {
		return nil, err
	}
	return struct {
		status
		Rows int64 `json:"numRowsIngested"`
	}{done("Successfully ingested file into table: %s_%s", g.Table, controller.Offline).with(g.Report), g.Rows}, nil
}

func (a *routes) ingestFromFile(r *http.Request, user *auth.User) (any, error) {
	return a.ingest(r, user, func(g *controller.Ingestion, _ url.Values) error {
		file, name, err := content(r, a.Config.Serving.UploadBytes, " (spillway.upload.max.bytes)")
		if err != nil {
			return err
		}
		return g.FromUpload(r.Context(), name, file)
	})
}

func (a *routes) ingestFromURI(r *http.Request, user *auth.User) (any, error) {
	return a.ingest(r, user, func(g *controller.Ingestion, query url.Values) error {
		return g.FromURI(r.Context(), query.Get("sourceURIStr"))
	})
}
