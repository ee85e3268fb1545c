package console

import (
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/frontend/httpapi"
)

//go:embed assets
var assets embed.FS

//go:embed page.html
var page string

// policy lets the page load only its own files, talk only to its own server, and make no markup from text.
// The editor builds a style sheet, which the nonce admits.
const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes does not depend on the machine's own table, which may call a script plain text.
var contentTypes = map[string]string{
	".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml", ".txt": "text/plain; charset=utf-8",
}

// build is in the assets' addresses, so that a browser can keep them until the program changes.
var build = sync.OnceValue(func() string {
	sum := sha256.New()
	entries, _ := assets.ReadDir("assets") // Embedded files cannot fail.
	for _, entry := range entries {
		file, _ := assets.Open("assets/" + entry.Name())
		_, _ = io.Copy(sum, file)
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
})

func servePage(w http.ResponseWriter, _ *http.Request) {
	fill := strings.NewReplacer("{nonce}", rand.Text(), "{build}", build())
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", fill.Replace(policy))
	w.Header().Set("Referrer-Policy", "same-origin") // With none at all, a POST's Origin would be "null", and refused.
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	_, _ = fill.WriteString(w, page)
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "assets/" + r.PathValue("name")
	if info, err := fs.Stat(assets, name); err != nil || info.IsDir() {
		httpapi.Fail(w, http.StatusNotFound, fmt.Sprintf("the console has no file %.200q", name))
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	if r.URL.RawQuery == build() {
		w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, assets, name)
}
