package differential;

import com.fasterxml.jackson.databind.JsonNode;

/** One request, the metadata that it met (a missing node for a create), and both answers. */
record Trial(Request request, JsonNode base, Answer bergd, Answer java) {}
