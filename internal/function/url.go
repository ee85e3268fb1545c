package function

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"
)

var _ = register("URLs and addresses", urlFunctions)

// urlParts is a URL taken apart as it is written, with nothing decoded.
type urlParts struct {
	scheme, host, port, path, query, fragment string
	hostAt                                    int
}

func splitURL(s string) (u urlParts) {
	s, u.fragment, _ = strings.Cut(s, "#")
	s, u.query, _ = strings.Cut(s, "?")
	scheme, rest, found := strings.Cut(s, "//")
	if !found || scheme != "" && (!strings.HasSuffix(scheme, ":") || strings.Contains(scheme, "/")) {
		u.path = s
		return u
	}
	if at := strings.IndexByte(rest, '/'); at >= 0 {
		rest, u.path = rest[:at], rest[at:]
	}
	afterUser := strings.LastIndexByte(rest, '@') + 1
	u.scheme, u.host, u.hostAt = strings.TrimSuffix(scheme, ":"), rest[afterUser:], len(scheme)+len("//")+afterUser
	if at := strings.LastIndexByte(u.host, ':'); at > strings.LastIndexByte(u.host, ']') {
		u.host, u.port = u.host[:at], u.host[at+1:]
	}
	return u
}

func urlFunctions() []Def {
	part := func(name, help string, f func(s string, u urlParts) string) Def {
		return Def{Name: name, Dialect: Pinot, Help: help, Overloads: one(perRow("STRING -> STRING", func(w *sink, r row) error {
			w.writeString(f(asString(r.raw(0)), splitURL(asString(r.raw(0)))))
			return nil
		}))}
	}
	parameters := func(name, help string, f func(pair string) string) Def {
		return Def{Name: name, Dialect: Pinot, Help: help, Overloads: one(perRow("STRING -> STRING[]", func(w *sink, r row) error {
			for pair := range strings.FieldsFuncSeq(splitURL(asString(r.raw(0))).query, func(c rune) bool { return c == '&' }) {
				w.item(asBytes(f(pair)), false)
			}
			return nil
		}))}
	}
	return []Def{
		{Name: "url_encode", Help: "A text with percent escapes.", Overloads: one(percentEncoding("-_.~", "%20"))},
		{Name: "url_decode", Help: "A text without its percent escapes.", Overloads: one(percentDecoding(url.PathUnescape))},
		{Name: "encodeUrl", Aliases: named("urlEncodeFormComponent"), Dialect: Pinot, Help: "A text with percent escapes, and + for a space.",
			Overloads: one(percentEncoding("-_.*", "+"))},
		{Name: "decodeUrl", Aliases: named("urlDecodeFormComponent"), Dialect: Pinot, Help: "A text without its percent escapes, and with a space for +.",
			Overloads: one(percentDecoding(url.QueryUnescape))},
		part("urlProtocol", "A URL's scheme.", func(_ string, u urlParts) string { return u.scheme }),
		part("urlDomain", "A URL's host.", func(_ string, u urlParts) string { return u.host }),
		part("urlDomainWithoutWWW", "A URL's host without www.", func(_ string, u urlParts) string { return strings.TrimPrefix(u.host, "www.") }),
		part("urlTopLevelDomain", "The last label of a URL's host.", func(_ string, u urlParts) string { return u.host[strings.LastIndexByte(u.host, '.')+1:] }),
		part("urlPath", "A URL's path.", func(_ string, u urlParts) string { return u.path }),
		part("urlQueryString", "What follows a URL's ?, up to any #.", func(_ string, u urlParts) string { return u.query }),
		part("urlFragment", "What follows a URL's #.", func(_ string, u urlParts) string { return u.fragment }),
		part("cutWWW", "A URL without the www of its host.", func(s string, u urlParts) string { return s[:u.hostAt] + strings.TrimPrefix(s[u.hostAt:], "www.") }),
		part("cutFragment", "A URL without its fragment.", func(s string, _ urlParts) string { return before(s, "#") }),
		part("cutQueryString", "A URL without its query.", func(s string, _ urlParts) string { return before(s, "?#") + s[len(before(s, "#")):] }),
		part("cutQueryStringAndFragment", "A URL without its query and fragment.", func(s string, _ urlParts) string { return before(s, "?#") }),
		{Name: "urlPort", Dialect: Pinot, Help: "A URL's port, or -1.", Overloads: one(on("STRING -> INT", map1(func(s []byte) int32 {
			if port, err := strconv.ParseUint(splitURL(asString(s)).port, 10, 16); err == nil {
				return int32(port)
			}
			return -1
		})))},
		{Name: "extractURLParameter", Dialect: Pinot, Help: "The first value of a URL's parameter, or the empty text.",
			Overloads: one(on("STRING, STRING -> STRING", partOf(func(s, wanted []byte) []byte {
				for pair := range strings.SplitSeq(splitURL(asString(s)).query, "&") {
					if name, value, _ := strings.Cut(pair, "="); name == string(wanted) {
						return asBytes(value)
					}
				}
				return nil
			})))},
		parameters("extractURLParameters", "A URL's parameters, each as name=value.", func(pair string) string { return pair }),
		parameters("extractURLParameterNames", "The names of a URL's parameters.", func(pair string) string { return before(pair, "=") }),
		{Name: "isSubnetOf", Dialect: Pinot, Help: "Whether a prefix such as '10.0.0.0/8' holds an IP address.",
			Overloads: one(on("STRING, STRING -> BOOLEAN", try2(subnetHolds)).failing())},
	}
}

// before returns s up to the first of some characters.
func before(s, chars string) string {
	if at := strings.IndexAny(s, chars); at >= 0 {
		return s[:at]
	}
	return s
}

func percentEncoding(unreserved, space string) Overload {
	return perRow("STRING -> STRING", func(w *sink, r row) error {
		for _, c := range r.raw(0) {
			switch {
			case isAlphanumeric(c) || strings.IndexByte(unreserved, c) >= 0:
				w.writeByte(c)
			case c == ' ':
				w.writeString(space)
			default:
				w.writeByte('%')
				writeUpperHex(w, c)
			}
		}
		return nil
	})
}

func percentDecoding(unescape func(string) (string, error)) Overload {
	return perRow("STRING -> STRING", func(w *sink, r row) error {
		text, err := unescape(asString(r.raw(0)))
		if err != nil || !utf8.ValidString(text) {
			return badValue("%s has a bad percent escape", quoted(r.raw(0)))
		}
		w.writeString(text)
		return nil
	}).failing()
}

func subnetHolds(prefix, address []byte) (bool, error) {
	subnet, err := netip.ParsePrefix(string(prefix))
	if err != nil {
		return false, badValue("%s is not an IP prefix", quoted(prefix))
	}
	ip, err := netip.ParseAddr(string(address))
	if err != nil {
		return false, badValue("%s is not an IP address", quoted(address))
	}
	return subnet.Contains(ip), nil
}
