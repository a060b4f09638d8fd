// Package sigv4 signs requests with AWS Signature Version 4.
package sigv4

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Signer is keys, and the service that they are used for.
type Signer struct{ AccessKeyID, SecretAccessKey, Region, Service string }

// Sign signs a request whose path and query are in their canonical forms.
func (s Signer) Sign(req *http.Request, bodyHash string, now time.Time) {
	stamp := now.UTC().Format("20060102T150405Z")
	req.Header.Set("X-Amz-Date", stamp)
	names, headers := canonicalHeaders(req)
	request := strings.Join([]string{req.Method, req.URL.EscapedPath(), req.URL.RawQuery, headers, names, bodyHash}, "\n")

	const algorithm = "AWS4-HMAC-SHA256"
	scope := []string{stamp[:8], s.Region, s.Service, "aws4_request"}
	credential := strings.Join(scope, "/")
	signature := []byte("AWS4" + s.SecretAccessKey)
	for _, text := range append(scope, strings.Join([]string{algorithm, stamp, credential, Hash(request)}, "\n")) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(text))
		signature = mac.Sum(nil)
	}
	req.Header.Set("Authorization", fmt.Sprintf("%s Credential=%s/%s, SignedHeaders=%s, Signature=%x", algorithm, s.AccessKeyID, credential, names, signature))
}

// Canonicalise gives a URL's path and query the forms that S3 signs.
func Canonicalise(u *url.URL) {
	u.RawPath = strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(u.Path))
	u.RawQuery = strings.ReplaceAll(u.Query().Encode(), "+", "%20")
}

func canonicalHeaders(req *http.Request) (names, lines string) {
	signed := map[string]string{"host": req.Host}
	for name, values := range req.Header {
		if name = strings.ToLower(name); strings.HasPrefix(name, "x-amz-") || name == "content-md5" || name == "content-type" || name == "range" {
			signed[name] = strings.Join(strings.Fields(strings.Join(values, ",")), " ")
		}
	}
	sorted := slices.Sorted(maps.Keys(signed))
	var text strings.Builder
	for _, name := range sorted {
		text.WriteString(name + ":" + signed[name] + "\n")
	}
	return strings.Join(sorted, ";"), text.String()
}

// Hash returns the hash of a body.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
