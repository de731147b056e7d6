#pragma once

#include "scene/folders.h"

#include <functional>
#include <span>

// Tells masks, depth maps and the like from the photographs that they lie beside. Names raise the suspicion, and pixels
// are read only where names leave a doubt, so a scene without such names opens as fast as it is listed.
//
//     LabelMaps maps(card.cameras);
//     maps.takeFiles(listings);              // x_mask.png beside x.jpg
//     maps.takeFolders(listings, isClass);   // masks/ beside images/
//     describeLabelMaps(maps.taken(), scene);
namespace blindspot {

class LabelMaps {
public:
    /// A model that has a camera called "depth" wants those images.
    explicit LabelMaps(Cameras cameras) : cameras_(std::move(cameras)) {}

    /// Takes label maps out of the listings' images.
    void takeFiles(std::span<Listing> listings);
    /// Takes all images out of folders of label maps. The first listing holds the others, and is never emptied; nor is
    /// a folder for which `isClass` is true.
    void takeFolders(std::span<Listing> listings, const std::function<bool(const std::string &)> &isClass);

    const Paths &taken() const { return taken_; }
    /// Throws BadInput if an image that was left in its listing may just as well be a label map.
    void requireNoDoubt() const;

private:
    Cameras cameras_;
    Paths taken_;
    std::string doubt_;
};

/// A sentence that counts the label maps of a scene, and names the first few.
std::string describeLabelMaps(const Paths &maps, const std::filesystem::path &scene);

} // namespace blindspot
