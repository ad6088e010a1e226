package config

func (p *problems) checkWorker(worker Worker) {
	p.checkDuration("worker.timeout", worker.Timeout)
	if worker.HTTP != nil && len(worker.Command) > 0 {
		p.add("worker", "http and command are both set", "keep one")
	}
	if worker.HTTP != nil && worker.HTTP.URL == "" {
		p.add("worker.http.url", "the URL is missing", "give the worker's, such as http://127.0.0.1:9000/parse")
	}
}
