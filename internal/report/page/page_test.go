package page

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

const hostile = `<script>document.body.innerHTML="ran"</script>`

// halo is the report of a job in which each host sends to its neighbours in a ring, and to host 0.
func halo(hosts int) *report.Document {
	const bytes, run = 1 << 30, 20 * time.Hour
	var flows report.Flows
	var sum report.Totals
	for host := range hosts {
		sentTo := make([]int64, hosts)
		sentTo[0] = int64(min(host, 1)) * bytes / 64
		sentTo[(host+1)%hosts] += bytes
		sentTo[(host+hosts/3+1)%hosts] += bytes / 4
		own := report.NewFlows(host, fmt.Sprintf("<i>node%d.cluster.example.org", host), sentTo)
		for i := range flows {
			own[i] += flows[i]
		}
		var c report.Counters
		c.AddCompressed(config.Alltoall, report.Compressed{Tally: report.Tally{Calls: 1e4, Bytes: bytes}, Raw: bytes, Wire: bytes / 4, Bound: 1.5e-7})
		c.AddPassed(config.Send, report.Intercommunicator, report.Tally{Calls: 1e6, Bytes: bytes})
		t := c.Totals()
		t.Choices.Add(report.Choice{Collective: true, UpTo: 1 << 18, WithHistory: bytes, Priced: bytes, LinkSeconds: 150, Tried: bytes, CodecSeconds: 15, Wire: bytes / 16})
		t.AddTime(report.Wait, report.Timed{Calls: 1e8, Time: 12 * time.Hour})
		t.AddTime(report.Communicators, report.Timed{Calls: 4, Time: time.Second})
		t.Sockets = report.SocketTotals{Hooked: 1, Connections: 2, Plain: 2 * bytes, Wire: bytes, Writes: 1e6}
		t.Conclude(run)
		sum.Add(&t)
		flows = own
	}
	s := config.Default()
	d := report.New(&report.Job{Settings: &s, Ranks: hosts, Hosts: hosts, MPI: hostile, Link: 40e-6, Elapsed: run, Flows: flows}, &sum)
	d.Program = hostile
	return d
}

func render(t *testing.T, reports ...*report.Document) string {
	t.Helper()
	page, err := Render(reports)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestPageIsSmallAndNeedsNothingElse(t *testing.T) {
	page := render(t, halo(1000))
	if len(page) > 100<<10 || strings.Count(page, "<rect") < 32 {
		t.Errorf("the page of 1000 hosts has %d bytes, and %d squares", len(page), strings.Count(page, "<rect"))
	}
	for _, unwanted := range []string{"<script", "<i>node", "src=", "href=", "url(", "ZgotmplZ"} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the page holds %s", unwanted)
		}
	}
}

func TestReleasedReportsHaveAPage(t *testing.T) {
	for name, want := range map[string]string{"report-1.json": "24.0 MiB", "report-1-network.json": "27.0 MiB without Skein"} {
		d, err := report.Read("../testdata/released/" + name)
		if err != nil {
			t.Fatal(err)
		}
		if page := render(t, d); !strings.Contains(page, want) || !strings.Contains(page, "no verdict") {
			t.Errorf("%s:\n%s", name, page)
		}
	}
}

// probe shows each page in frames of several widths, and lists what the browser made of it.
const probe = `<pre id="seen"></pre><script>
for (const hosts of [2, 6, 1000]) for (const width of [360, 1280]) {
  const frame = document.createElement("iframe");
  frame.width = width, frame.src = hosts + ".html";
  frame.onload = () => {
    const page = frame.contentDocument, root = page.documentElement, bar = page.querySelector(".shares span");
    const cut = [root, ...page.querySelectorAll(".scroll")].filter(box => box.scrollWidth > box.clientWidth);
    seen.textContent += [hosts, width, "cut=" + cut.map(box => box.innerText.split("\n")[0]), "scripts=" + page.scripts.length,
      "text=" + page.body.innerText.includes("<" + "script>document"), "drawn=" + (bar.offsetWidth > 100), page.querySelector("h1").innerText].join(" ") + "\n";
  };
  document.body.append(frame);
}
</script>`

func TestPageInChromium(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"probe.html": probe, "2.html": render(t, halo(2)), "6.html": render(t, halo(6)), "1000.html": render(t, halo(1000))} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	args := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --hide-scrollbars --allow-file-access-from-files --dump-dom`)
	if os.Geteuid() == 0 { // Chromium has no sandbox for root.
		args = append(args, "--no-sandbox")
	}
	args = append(args, "--user-data-dir="+filepath.Join(dir, "profile"), "file://"+filepath.Join(dir, "probe.html"))
	seen := testenv.Run(t, testenv.Job{}, testenv.Tool(t, "chromium"), args...).OK(t).Stdout
	for _, view := range []string{"2 360", "2 1280", "6 360", "6 1280", "1000 360", "1000 1280"} {
		if !strings.Contains(seen, view+" cut= scripts=0 text=true drawn=true This job is limited by bandwidth.") {
			t.Errorf("for these hosts and this width, %s, the browser saw:\n%s", view, seen)
		}
	}
}
