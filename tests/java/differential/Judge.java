package differential;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Sends a request to bergd and to Java, and fails unless they agree or deliberate differences
 * explain why not. Java starts from bergd's last file, which the step before has vouched for.
 */
final class Judge {
    private final String warehouse;
    private final Tally tally;

    Judge(String warehouse, Tally tally) {
        this.warehouse = warehouse;
        this.tally = tally;
    }

    /** Returns bergd's answer. */
    Answer hear(Subject subject, Request request) throws IOException {
        MetadataFile base = subject.file();
        JsonNode baseJson = base == null ? MissingNode.getInstance() : base.json();
        long startMs = System.currentTimeMillis();
        Answer bergd = subject.send(request);
        List<String> differences = new ArrayList<>();
        Request restated = request.copy();

        while (true) {
            Answer java = Reference.answer(warehouse, base, restated);
            Trial trial = new Trial(restated, baseJson, bergd, java);
            String dispute = dispute(trial, startMs, differences);
            Optional<String> excuse = java.isAccepted()
                    ? Refusals.find(new Trial(request, baseJson, bergd, java))
                    : Acceptances.find(trial);

            excuse.ifPresent(differences::add);
            if (dispute == null || excuse.isPresent()) {
                tally.count(trial, differences);
                return bergd;
            }
            if (!Restatements.apply(trial, differences))
                throw new AssertionError(dispute);
        }
    }

    /** What the two answers disagree about, or null. */
    private static String dispute(Trial trial, long startMs, List<String> differences) {
        Answer bergd = trial.bergd();
        Answer java = trial.java();
        String answers = "bergd: " + bergd + "; Java: " + java;

        if (bergd.status() != java.status())
            return answers;
        /* Clients act on the words of a conflict. */
        if (!bergd.isAccepted())
            return bergd.status() == 400 || bergd.message().equals(java.message()) ? null : answers;
        if (bergd.wrote() != java.wrote())
            return answers;
        Canon canon = new Canon(trial, startMs, System.currentTimeMillis());
        ObjectNode ours = bergd.metadata().deepCopy();
        ObjectNode theirs = java.metadata().deepCopy();

        Amendments.apply(trial, ours, theirs, differences);
        return Json.contrast("bergd's metadata against Java's at ", canon.of(ours),
                             canon.of(theirs));
    }
}
